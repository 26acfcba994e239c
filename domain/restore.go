package domain

import (
	"time"
)

// ForgottenKeyWindow is how long after a restore each new proposal with a key warns that it may repeat one that the restore forgot.
const ForgottenKeyWindow = Duration(7 * Day)

// Search is how far the look for a proposal at its target has come.
type Search string

// A proposal that was made after the restore has no search, since what it may repeat had another marker.
const (
	SearchUnderWay   Search = "under_way"
	SearchFound      Search = "found"
	SearchNoTrace    Search = "no_trace"
	SearchImpossible Search = "impossible"
)

// Doubt says that an action may have been carried out in the time that a restore forgot.
type Doubt struct {
	RestoredAt time.Time    `json:"restored_at"`
	Search     Search       `json:"search,omitempty" enum:"under_way,found,no_trace,impossible" doc:"Set if the proposal was unclaimed in the backup, and absent if it was made after the restore."`
	Looks      int          `json:"looks,omitempty"`
	Originals  []ProposalID `json:"originals,omitempty" doc:"The proposals that a restore brought back, of which this is an edit."`
}

// RestoredUnclaimed reports whether a restore brought the proposal back unclaimed, and nothing has claimed or found it since.
func (p *Proposal) RestoredUnclaimed() bool {
	return p.Doubt != nil && p.Doubt.Search != "" && p.Doubt.Search != SearchFound && p.Claim == nil
}

// Originals are the proposals that a restore brought back, of which this one is an edit or an edit's edit.
func (p *Proposal) Originals() []ProposalID {
	if p.Doubt == nil {
		return nil
	}
	return p.Doubt.Originals
}

// MayBeDone reports whether the action may have been carried out in the time that a restore forgot: as this proposal,
// as one that it is an edit of, or as one of which there is no record now.
func (p *Proposal) MayBeDone() bool {
	return p.Doubt != nil && p.Claim == nil && (p.Doubt.Search != SearchFound || len(p.Originals()) > 0)
}

// SearchStart says where a search for the action must start: at its claim, or else when it was proposed.
func (p *Proposal) SearchStart() (checkpoint string, at time.Time) {
	if p.Claim == nil {
		return "", p.CreatedAt
	}
	return p.Claim.Checkpoint, p.Claim.At
}

var doubtWords = map[Search]string{
	"":               "It may repeat something that was done after the backup, of which there is no record now.",
	SearchUnderWay:   "It may already have been carried out, edited or rejected. It is still being looked for at its target.",
	SearchNoTrace:    "It may already have been carried out, edited or rejected. No trace of it was found at its target, which proves nothing.",
	SearchImpossible: "It may already have been carried out, edited or rejected. Its target could not be searched, so check there.",
	SearchFound:      "It was then found at its target.",
}

// Warning tells the owner what the restore means for the proposal.
func (d *Doubt) Warning() Warning {
	words := doubtWords[d.Search]
	if d.Search == "" && len(d.Originals) > 0 {
		words = "It is an edit of proposal " + string(d.Originals[0]) + ", which may already have been carried out."
	}
	return Warning{Code: WarnRestored, Message: "The records were restored from a backup at " + d.RestoredAt.Format(time.RFC3339) + ". " + words}
}

// Searchable reports whether a look at the target can show that the action happened.
// Labels show it only against how they were at a claim, since the owner can set them by hand.
func (p *Proposal) Searchable() bool {
	return p.Recovery == RecoverByLooking && (p.Claim != nil || p.Tool != ToolMailLabel)
}
