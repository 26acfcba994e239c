package domain

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	// LateAfter is how long after its time a scheduled mail may still go. Later than that, its owner decides again.
	LateAfter = time.Hour
	// keptFor is how long after its time a mail that could not go waits for that decision.
	keptFor = 7 * Day
)

// SendTime gives a mail's time in full, as its owner's clock will show it, or "" if it has none.
func (a Action) SendTime() string {
	switch {
	case a.SendAt.IsZero():
		return ""
	case a.SendAt.Second() != 0:
		return a.SendAt.Format("Monday 2 January 2006 at 15:04:05 (UTC-07:00)")
	default:
		return a.SendAt.Format("Monday 2 January 2006 at 15:04 (UTC-07:00)")
	}
}

// SortBySendTime puts proposals in the order in which they are to go.
func SortBySendTime(proposals []Proposal) {
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return a.SendAt.Compare(b.SendAt) })
}

// Scheduled reports whether the proposal was approved ahead of its time, and has yet to be claimed.
func (p *Proposal) Scheduled() bool {
	return p.Status == ProposalApproved && p.Decision != nil && p.Decision.At.Before(p.SendAt)
}

// Missed reports whether the proposal has a time, and that is too long past to be kept to.
func (p *Proposal) Missed(now time.Time) bool {
	return !p.SendAt.IsZero() && !now.Before(p.SendAt.Add(LateAfter))
}

// CameBackLate reports whether the proposal is pending again because it missed its time. To approve it is then to send it at once.
func (p *Proposal) CameBackLate() bool {
	return p.Status == ProposalPending && p.Error != nil && p.Error.Code == CodeLate
}

// DueAt is when an approved proposal is to go, or zero if it has no time. If all who approved it said to send it now,
// that is when the last of them did.
func (p *Proposal) DueAt() time.Time {
	if p.Decision != nil && p.Decision.SendNow && !slices.ContainsFunc(p.Approvals, func(yes Decision) bool { return !yes.SendNow }) {
		return p.Decision.At
	}
	return p.SendAt.UTC()
}

// Expiry is when the proposal expires unless it has been claimed. That is ExpiresAt, but for a mail that is kept for its time.
func (p *Proposal) Expiry() time.Time {
	if kept := p.SendAt.UTC().Add(keptFor); p.Kept && kept.After(p.ExpiresAt) {
		return kept
	}
	return p.ExpiresAt
}

// ArgumentsWithoutTime returns a mail's arguments with no send_at.
func ArgumentsWithoutTime(arguments json.RawMessage) json.RawMessage {
	fields := Action{Arguments: arguments}.Fields()
	delete(fields, "send_at")
	untimed, _ := Canonical(fields) // They were canonical with it.
	return untimed
}

// ScheduledResult is the result of a call while its mail waits for its time. The call stays pending until the mail has gone.
type ScheduledResult struct {
	ScheduledFor time.Time `json:"scheduled_for"`
	// Edited says that the owner changed the mail. What they wrote is told once it has gone.
	Edited bool `json:"edited,omitempty"`
}

// Scheduled reports whether the call's mail is approved and waits only for its time, so that no driver need wait for it.
func (c *Call) Scheduled() bool {
	return c.Status == CallPending && c.ProposalID != "" && len(c.Result) > 0
}

// WorkOver reports whether the run's driver will do no more. The run itself may still be open, for its scheduled mail.
func (r Run) WorkOver() bool { return r.Status.Ended() || r.Ending != "" }
