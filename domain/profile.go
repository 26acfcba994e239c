package domain

import (
	"cmp"
	"regexp"
	"time"
)

// Defaults are what a profile gives a run whose request leaves them out.
type Defaults struct {
	Tools           []ToolName `json:"tools,omitzero"`
	Budget          Budget     `json:"budget,omitzero"`
	Timeout         Duration   `json:"timeout,omitempty"`
	ApprovalTimeout Duration   `json:"approval_timeout,omitempty"`
	Conditions
}

// ProfileRequest makes a profile, or its next version.
type ProfileRequest struct {
	Name         string   `json:"name" doc:"Lower-case letters, digits, - and _."`
	Instructions string   `json:"instructions,omitempty" doc:"What the agent is told on every run, before the task."`
	Defaults     Defaults `json:"defaults,omitzero"`
}

// Profile is one immutable version of a named set of instructions and defaults.
type Profile struct {
	ProfileRequest
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"created_at"`
}

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// Check refuses a profile that could start no run.
func (r ProfileRequest) Check(caller Caller, offer Offer) error {
	if !profileName.MatchString(r.Name) {
		return Invalidf("name", "must be 1 to 64 lower-case letters, digits, - or _")
	}
	_, toolsErr := offer.Narrow(caller, r.Defaults.Tools)
	return cmp.Or(CheckText("instructions", r.Instructions), toolsErr, r.Defaults.Check())
}

// Apply fills what a request leaves out, and notes the version that did so.
func (p Profile) Apply(r RunRequest) RunRequest {
	r.ProfileVersion, r.Conditions = p.Version, r.or(p.Defaults.Conditions)
	r.Tools, r.Budget = orList(r.Tools, p.Defaults.Tools), r.Budget.Or(p.Defaults.Budget)
	r.ApprovalTimeout = cmp.Or(r.ApprovalTimeout, p.Defaults.ApprovalTimeout)
	if r.Deadline.IsZero() {
		r.Timeout = cmp.Or(r.Timeout, p.Defaults.Timeout)
	}
	return r
}
