package domain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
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

// ProfileRequest is all that a profile can hold. It has no place for a rule of Assurance, a grant, a token or a connector.
type ProfileRequest struct {
	Name         string   `json:"name" doc:"Lower-case letters, digits, - and _."`
	Instructions string   `json:"instructions,omitempty" doc:"What the agent is told on every run, before the task."`
	Functions    string   `json:"functions,omitempty" doc:"Starlark definitions that the run's scripts can call."`
	Defaults     Defaults `json:"defaults,omitzero"`
}

// Profile is one immutable version of a named set of instructions, functions and defaults.
type Profile struct {
	ProfileRequest
	Version   int       `json:"version"`
	Digest    Digest    `json:"digest" doc:"The same for two versions only if their content is."`
	Admitted  bool      `json:"admitted" doc:"It is or has been current. One that has not can run only in an evaluation."`
	CreatedAt time.Time `json:"created_at"`
}

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// CheckProfileName refuses what no profile can be called.
func CheckProfileName(field, name string) error {
	if !profileName.MatchString(name) {
		return Invalidf(field, "must be 1 to 64 lower-case letters, digits, - or _")
	}
	return nil
}

// Check refuses a profile that could start no run. Its functions are the script package's to check.
func (r ProfileRequest) Check(offer Offer) error {
	_, toolsErr := offer.Narrow(Caller{Token: Token{Role: TokenPersonal}}, r.Defaults.Tools)
	return cmp.Or(CheckProfileName("name", r.Name), CheckText("instructions", r.Instructions), CheckText("functions", r.Functions), toolsErr, r.Defaults.Check())
}

// Apply fills what a request leaves out, and notes the version that did so.
func (p Profile) Apply(r RunRequest) RunRequest {
	if r.Risk == RiskHigh { // An inherited standard policy would clash with it.
		r.ApprovalPolicy = cmp.Or(r.ApprovalPolicy, ApprovalStrict)
	}
	r.ProfileVersion, r.Conditions = p.Version, r.or(p.Defaults.Conditions)
	r.profileTools = p.Defaults.Tools
	r.Tools, r.Budget = orList(r.Tools, p.Defaults.Tools), r.Budget.Or(p.Defaults.Budget)
	r.ApprovalTimeout = cmp.Or(r.ApprovalTimeout, p.Defaults.ApprovalTimeout)
	if r.Deadline.IsZero() {
		r.Timeout = cmp.Or(r.Timeout, p.Defaults.Timeout)
	}
	return r
}

// savedName finds a def with its parameters and the first line of its docstring, or the name of a constant.
var savedName = regexp.MustCompile(`(?m)^(?:def +(\w+ *\((?s:.*?)\)) *:(?:\s*(?:"""|''')\s*(.*?) *(?:"""|'''|$))?|(\w+) *=)`)

// Briefing is what the agent of a run with these tools is told of the profile.
func (p Profile) Briefing(tools []ToolName) string {
	if p.Functions == "" || !slices.Contains(tools, ToolRunScript) {
		return p.Instructions
	}
	text := p.Instructions + "\n\nThese are already defined in every script:"
	for _, found := range savedName.FindAllStringSubmatch(p.Functions, -1) {
		text += "\n- " + strings.Join(strings.Fields(strings.Join(found[1:], " ")), " ")
	}
	return text
}
