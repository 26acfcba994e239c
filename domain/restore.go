package domain

import (
	"slices"
	"time"
)

// ForgottenKeyWindow is how long after a restore a call's key may be the repeat of one that the restore forgot.
const ForgottenKeyWindow = Duration(7 * Day)

// cleanLooks is the first look (3 s) at which finding nothing ends the search for a proposal that a restore brought back.
const cleanLooks = 2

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

// Gap is what the latest restore means for a run. It is zero if there has been none.
type Gap struct {
	RestoredAt time.Time
	// Spanned is set if the run goes on with work that was open at the restore.
	Spanned bool
}

// Restore makes a run safe whose records have been put back to an earlier time. Anything may have happened since:
// so it pauses, no approval stands, and each open action is looked for. It comes after Lapse, which
// may have ended a proposal that was sent in time.
func (s *RunState) Restore() {
	s.Run.Progress.Epoch = int(s.Now.UnixMicro())
	s.pause(Operator, PauseRestored)
	for _, proposal := range s.Proposals {
		if proposal.Claim == nil {
			s.doubt(proposal)
		} else {
			s.reopen(proposal)
		}
	}
}

func (s *RunState) doubt(proposal *Proposal) {
	proposal.Doubt = &Doubt{RestoredAt: s.Now, Originals: proposal.Originals()}
	if proposal.Status.Unclaimed() {
		proposal.Approvals = nil
	}
	if proposal.Status == ProposalApproved {
		s.move(system, proposal, ProposalPending, Errorf(CodeRestored, "its approval was withdrawn when the records were restored"))
		proposal.GrantID, proposal.Decision = "", nil
		s.escalate(proposal)
	} else {
		s.record(system, EventProposalRestored, proposal.data(), nil)
	}
	if !proposal.Searchable() {
		proposal.noteSearch(SearchImpossible)
		return
	}
	proposal.noteSearch(SearchUnderWay)
	if !s.hasStep(func(step *Step) bool { return step.Kind == StepReconcile && step.ProposalID == proposal.ID }) {
		s.addStep(Step{Kind: StepReconcile, Tool: proposal.Tool, CallID: proposal.CallID, ProposalID: proposal.ID})
	}
}

// reopen gives a claimed action a new round of looks, and no further try.
func (s *RunState) reopen(proposal *Proposal) {
	proposal.Claim.Tries = maxTries
	if proposal.Recovery == RecoverByLooking && !s.Run.Erased() {
		proposal.Claim.Looks = 0
	}
	if proposal.Status == ProposalExecuting {
		s.move(system, proposal, ProposalUnknown, Errorf(CodeOutcomeUnknown, "it was under way in the backup from which the records were restored"))
	}
}

// Resurfaced reports whether a restore brought the proposal back unclaimed, and nothing has claimed or found it since.
func (p *Proposal) Resurfaced() bool {
	return p.Doubt != nil && p.Doubt.Search != "" && p.Doubt.Search != SearchFound && p.Claim == nil
}

// Originals are the resurfaced proposals of which this one is an edit, or an edit's edit.
func (p *Proposal) Originals() []ProposalID {
	if p.Doubt == nil {
		return nil
	}
	return p.Doubt.Originals
}

// MayBeDone reports whether the proposal, or one that it is an edit of, may have been carried out in the time that a restore forgot.
func (p *Proposal) MayBeDone() bool {
	return p.Resurfaced() || p.Claim == nil && len(p.Originals()) > 0
}

// inheritDoubt keeps an edit from being a way round what its original needs.
func (p *Proposal) inheritDoubt(old *Proposal) {
	if !old.MayBeDone() {
		return
	}
	p.Doubt = &Doubt{RestoredAt: old.Doubt.RestoredAt, Originals: slices.Clone(old.Originals())}
	if old.Resurfaced() {
		p.Doubt.Originals = append(p.Doubt.Originals, old.ID)
	}
	p.noteSearch("")
}

// Earliest says where a search for the action must start: at its claim, or else when it was proposed.
func (p *Proposal) Earliest() (checkpoint string, at time.Time) {
	if p.Claim == nil {
		return "", p.CreatedAt
	}
	return p.Claim.Checkpoint, p.Claim.At
}

// doubtOf returns the doubt with which a new proposal starts, or nil.
func (g Gap) doubtOf(call *Call, now time.Time) *Doubt {
	if g.Spanned || call.Key != "" && now.Before(after(g.RestoredAt, ForgottenKeyWindow)) {
		return &Doubt{RestoredAt: g.RestoredAt}
	}
	return nil
}

var doubtWords = map[Search]string{
	"":               "It may repeat something that was done after the backup, of which there is no record now.",
	SearchUnderWay:   "It may already have been carried out, edited or rejected. It is still being looked for at its target.",
	SearchNoTrace:    "It may already have been carried out, edited or rejected. No trace of it was found at its target, which proves nothing.",
	SearchImpossible: "It may already have been carried out, edited or rejected. Its target could not be searched, so check there.",
	SearchFound:      "It was then found at its target.",
}

func (d *Doubt) warning() Warning {
	words := doubtWords[d.Search]
	if d.Search == "" && len(d.Originals) > 0 {
		words = "It is an edit of proposal " + string(d.Originals[0]) + ", which may already have been carried out."
	}
	return Warning{Code: WarnRestored, Message: "The records were restored from a backup at " + d.RestoredAt.Format(time.RFC3339) + ". " + words}
}

// noteSearch keeps the warning true on a proposal that is no longer pending, whose warnings are not worked out again.
func (p *Proposal) noteSearch(search Search) {
	p.Doubt.Search = search
	others := slices.DeleteFunc(slices.Clone(p.Warnings), func(w Warning) bool { return w.Code == WarnRestored })
	p.Warnings = slices.Insert(others, 0, p.Doubt.warning())
}

// requireTold refuses an approval that may have been given in ignorance, since a restore leaves the digest as it was.
func (r ApproveRequest) requireTold(proposal *Proposal) error {
	if proposal.MayBeDone() && !r.DespiteRestore {
		return Errorf(CodeRestored, "%s Read it again, and approve it by itself: over the API with despite_restore, or with approve --despite-restore", proposal.Doubt.warning().Message)
	}
	return nil
}
