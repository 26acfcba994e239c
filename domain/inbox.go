package domain

import "time"

// Matter says what waits for the owner.
type Matter string

// The things that can be in the inbox.
const (
	MatterConnection Matter = "connection"
	MatterUnknown    Matter = "unknown"
	MatterApproval   Matter = "approval"
	MatterQuestion   Matter = "question"
	MatterPause      Matter = "pause"
)

// InboxItem is one thing that waits for the owner. A connection has no run.
type InboxItem struct {
	Matter Matter
	// ID is that of the proposal, the question or the run.
	ID    string
	RunID RunID
	// ExpiresAt is zero for what is wrong already and so comes first: a connection, or an unknown outcome.
	ExpiresAt time.Time

	Run      *Run
	Proposal *Proposal
	Question *Question
}

// Moment is a step with what was said or done in it.
type Moment struct {
	Step
	Call *Call
	// Said is the model's reply, in a model step.
	Said *Message
}
