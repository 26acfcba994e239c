package domain

import (
	"fmt"
	"slices"
	"time"
)

// Facts are everything that a verdict depends on besides the policy.
type Facts struct {
	Run            Run
	LatestRevision int
	Now            time.Time
	SendBarred     bool
	// Action is nil when the subject is the run itself.
	Action *Action
	// Class is this call's. It is read_only, whatever the action's tool is, if the config lets the call run as a read.
	Class ToolClass
	// Provenance is that of an action with an effect.
	Provenance Provenance
	// Label is the origin of what a read will return. It is empty if the read is no new source.
	Label Origin
}

// Facts returns the facts about the run itself.
func (s *RunState) Facts() Facts {
	return Facts{Run: *s.Run, LatestRevision: s.LatestRevision, Now: s.Now, SendBarred: s.SendBarred}
}

// Assurance judges by one version of a policy. It uses no model, clock or network.
type Assurance struct {
	policy Policy
	rules  []compiledRule
}

// NewAssurance compiles a policy.
func NewAssurance(policy Policy) (*Assurance, error) {
	assurance := &Assurance{policy: policy}
	for _, rule := range slices.Concat(policy.Custom, policy.Tenant.Custom) {
		program, err := rule.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", rule.Name, err)
		}
		assurance.rules = append(assurance.rules, compiledRule{rule, program})
	}
	return assurance, nil
}

// Judge returns the verdict on the facts. Every check is made, so the driver learns all reasons at once.
func (a *Assurance) Judge(id VerdictID, facts Facts) Verdict {
	checks := []Check{checkRevision(facts), checkLimits(facts)}
	if action := facts.Action; action != nil && facts.Class.HasEffect() {
		if action.Tool == ToolMailSend || len(action.Recipients) > 0 {
			checks = append(checks, checkRecipients(action.Recipients), a.checkDomains(action.Recipients), a.checkCount(action.Recipients))
		}
		if action.Tool == ToolMailSend {
			checks = append(checks, checkSender(facts))
		}
		checks = append(checks, checkCredentials(action.Arguments))
		if facts.Class == ClassExternalCommunication {
			checks = append(checks, checkPlaceholders(*action))
		}
		if facts.Run.Contract.ApprovalPolicy == ApprovalStrict {
			checks = append(checks, checkProvenance(facts.Provenance))
		}
	} else if action != nil && action.Class.HasEffect() {
		// The config lets this call run as a read, but its arguments still leave.
		checks = append(checks, checkCredentials(action.Arguments))
	}
	if facts.Action != nil {
		if write, is := facts.Action.MemoryWrite(); is {
			checks = append(checks, a.checkMemory(facts.Run, write))
		}
	}
	if facts.Label != "" {
		checks = append(checks, passed("origin", "%s", facts.Label))
	}
	for _, rule := range a.rules {
		if rule.judges(facts) {
			checks = append(checks, rule.judge(facts))
		}
	}
	verdict := Verdict{ID: id, Result: Pass, Request: facts.capability(), Checks: checks, Revision: facts.Run.Revision, PolicyVersion: a.policy.Version, At: facts.Now}
	if slices.ContainsFunc(checks, func(check Check) bool { return check.Result != Pass }) {
		verdict.Result = Fail
	}
	if facts.Action != nil && facts.Class.HasEffect() {
		verdict.Quorum = a.policy.quorum(*facts.Action)
	}
	return verdict
}
