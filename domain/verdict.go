package domain

import (
	"strings"
	"time"
)

// VerdictResult is the outcome of a verdict, or of one check.
type VerdictResult string

// There is no third result: a check that cannot be made fails.
const (
	Pass VerdictResult = "pass"
	Fail VerdictResult = "fail"
)

// Verdict is Assurance's judgement of a run or an action.
// It is current while its revision and its policy version are both the newest.
type Verdict struct {
	ID            VerdictID     `json:"id"`
	Result        VerdictResult `json:"result" enum:"pass,fail"`
	Request       *Capability   `json:"request,omitempty" doc:"What was judged, if it was a call."`
	Checks        []Check       `json:"checks" nullable:"false"`
	Quorum        Quorum        `json:"quorum,omitempty" doc:"Who must approve the action. Without it, its owner."`
	Revision      int           `json:"revision"`
	PolicyVersion int           `json:"policy_version"`
	At            time.Time     `json:"at"`
}

// Check is one rule's part in a verdict.
type Check struct {
	Name   string        `json:"name"`
	Result VerdictResult `json:"result" enum:"pass,fail"`
	Reason string        `json:"reason"`
}

// Passed reports whether every check passed.
func (v Verdict) Passed() bool { return v.Result == Pass }

// Failure gives the reasons of the checks that failed.
func (v Verdict) Failure() *Error {
	var reasons []string
	for _, check := range v.Checks {
		if check.Result != Pass {
			reasons = append(reasons, check.Name+": "+check.Reason)
		}
	}
	return Errorf(CodeVerdictFailed, "Assurance failed. %s", strings.Join(reasons, "; "))
}

// Capability is what a call asks for: who wants what done to what, within which limits, and on whose word.
type Capability struct {
	Who      Actor     `json:"who" doc:"Whoever started the run."`
	Driver   Driver    `json:"driver"`
	Tool     ToolName  `json:"tool"`
	Class    ToolClass `json:"class"`
	Effect   string    `json:"effect,omitempty"`
	Target   Target    `json:"target,omitempty"`
	Budget   Budget    `json:"budget"`
	Deadline time.Time `json:"deadline"`
	Origins  []Origin  `json:"origins,omitempty" doc:"Where its recipients and links came from, or what a read brings in."`
}
