package domain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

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

// AdmissionKind says how a version of a profile became the current one.
type AdmissionKind string

// The owner saved it, approved its proposal, or went back to it.
const (
	AdmissionSaved      AdmissionKind = "saved"
	AdmissionApproved   AdmissionKind = "approved"
	AdmissionRolledBack AdmissionKind = "rolled_back"
)

// Admission is the owner's decision to make a version current. A profile's last one is in force.
type Admission struct {
	ProfileVersion
	Number     int           `json:"number"`
	Kind       AdmissionKind `json:"kind" enum:"saved,approved,rolled_back"`
	Replaces   int           `json:"replaces,omitempty" doc:"The version that was current before."`
	ProposalID ProposalID    `json:"proposal_id,omitempty"`
	By         Actor         `json:"by"`
	At         time.Time     `json:"at"`
}

// Admissions are one profile's, oldest first.
type Admissions []Admission

// Current returns the version in force, or 0 if there is none.
func (a Admissions) Current() int {
	if len(a) == 0 {
		return 0
	}
	return a[len(a)-1].Version
}

// Next completes a new admission, which only a person can make.
func (a Admissions) Next(next Admission, now time.Time) (Admission, error) {
	next.Number, next.Replaces, next.At = len(a)+1, a.Current(), now
	return next, next.By.RequireOwner()
}

// RollbackRequest makes an earlier version current again.
type RollbackRequest struct {
	Version int `json:"version,omitempty" minimum:"1" doc:"Default: the one that the current version replaced."`
}

// Rollback returns the version to go back to. A second step goes further back, and not to what the first took out.
func (a Admissions) Rollback(request RollbackRequest) (int, error) {
	first := slices.IndexFunc(a, func(admission Admission) bool { return admission.Version == cmp.Or(request.Version, a.Current()) })
	switch {
	case first < 0:
		return 0, Invalidf("version", "version %d has never been admitted", request.Version)
	case request.Version == a.Current():
		return 0, Errorf(CodeWrongState, "version %d is already the current one", request.Version)
	case request.Version == 0 && a[first].Replaces == 0:
		return 0, Errorf(CodeWrongState, "no version came before version %d", a.Current())
	default:
		return cmp.Or(request.Version, a[first].Replaces), nil
	}
}

// ForRerun returns the version under which a run of this version is run again: the same, unless a rollback has withdrawn it.
func (a Admissions) ForRerun(version int) int {
	var kept []int
	for _, admission := range a {
		if admission.Kind == AdmissionRolledBack {
			kept = slices.DeleteFunc(kept, func(other int) bool { return other == admission.Replaces })
			if at := slices.Index(kept, admission.Version); at >= 0 {
				kept = kept[:at]
			}
		}
		kept = append(kept, admission.Version)
	}
	if slices.Contains(kept, version) {
		return version
	}
	return a.Current()
}

// ProfileChange asks for a profile's next version. What it leaves out keeps its current value.
type ProfileChange struct {
	Name         string    `json:"name,omitempty"`
	Instructions *string   `json:"instructions,omitempty"`
	Functions    *string   `json:"functions,omitempty"`
	Defaults     *Defaults `json:"defaults,omitempty" doc:"Replaces all of the defaults."`
	Replaces     *int      `json:"replaces,omitempty" minimum:"0" doc:"The version that must still be current, or 0 for a new profile. Default: the current one."`
}

// On returns the change with nothing left out.
func (c ProfileChange) On(current Profile) ProfileChange {
	return ProfileChange{Name: c.Name, Instructions: cmp.Or(c.Instructions, &current.Instructions), Functions: cmp.Or(c.Functions, &current.Functions),
		Defaults: cmp.Or(c.Defaults, &current.Defaults), Replaces: cmp.Or(c.Replaces, &current.Version)}
}

// Content returns the profile that the change spells out.
func (c ProfileChange) Content() ProfileRequest {
	c = c.On(Profile{})
	return ProfileRequest{Name: c.Name, Instructions: *c.Instructions, Functions: *c.Functions, Defaults: *c.Defaults}
}

// Change returns the change that replaces everything with this content.
func (r ProfileRequest) Change() ProfileChange {
	return ProfileChange{Name: r.Name, Instructions: &r.Instructions, Functions: &r.Functions, Defaults: &r.Defaults}
}

// ProfileProposal is a person's proposal of a change.
type ProfileProposal struct {
	ProfileChange
	Reason string `json:"reason,omitempty"`
}

// ProfileChoice names a candidate for a profile's next version, in one of three ways.
type ProfileChoice struct {
	ProposalID ProposalID      `json:"proposal_id,omitempty" doc:"A proposal of profile_propose."`
	Stored     *ProfileVersion `json:"stored,omitempty"`
	Profile    *ProfileRequest `json:"profile,omitempty"`
}

// ProfileDiff is what the owner sees before admitting a candidate.
type ProfileDiff struct {
	Candidate   ProfileRequest `json:"candidate"`
	Replaces    int            `json:"replaces" doc:"The version that it is compared with, or 0 for a new profile."`
	Current     int            `json:"current" doc:"If this is another, the proposal can no longer be admitted."`
	Differences []Difference   `json:"differences" nullable:"false"`
	Evaluation  *Evaluation    `json:"evaluation,omitempty" doc:"The latest of this very content against that version."`
}

// Difference is one field in which two versions of a profile differ, with the value that a run would get from each.
type Difference struct {
	Field   string `json:"field"`
	From    string `json:"from"`
	To      string `json:"to"`
	Loosens string `json:"loosens,omitempty" doc:"How the change gives a run more room, if it does."`
}

// Long reports whether the values are texts, best compared word by word.
func (d Difference) Long() bool { return d.Field == "instructions" || d.Field == "functions" }
