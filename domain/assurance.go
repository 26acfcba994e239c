package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

func passed(name, format string, args ...any) Check {
	return Check{Name: name, Result: Pass, Reason: fmt.Sprintf(format, args...)}
}

func failed(name, format string, args ...any) Check {
	return Check{Name: name, Result: Fail, Reason: fmt.Sprintf(format, args...)}
}

func checkRevision(facts Facts) Check {
	const name = "revision_current"
	if facts.Run.Revision != facts.LatestRevision {
		return failed(name, "the run is bound to revision %d, and the Work Item now has revision %d", facts.Run.Revision, facts.LatestRevision)
	}
	return passed(name, "revision %d is the newest", facts.Run.Revision)
}

// checkLimits asks of a run whether it has room for another step. An action's step is already paid for.
func checkLimits(facts Facts) Check {
	const name = "within_limits"
	run := facts.Run
	spent := fmt.Sprintf("%d of %d steps and %d of %d tokens are used", run.Usage.Steps, run.Budget.Steps, run.Usage.Tokens, run.Budget.Tokens)
	switch {
	case !facts.Now.Before(run.Deadline):
		return failed(name, "the deadline passed at %s", run.Deadline.Format(time.RFC3339))
	case run.Usage.Steps > run.Budget.Steps, facts.Action == nil && run.Usage.exhausts(run.Budget):
		return failed(name, "%s", spent)
	default:
		return passed(name, "%s, and the deadline has not passed", spent)
	}
}

const sendBarred = "an admin has not made the run's owner eligible to send mail"

func checkSender(facts Facts) Check {
	const name = "sender_eligible"
	if facts.SendBarred {
		return failed(name, sendBarred)
	}
	return passed(name, "the run's owner may send mail")
}

func checkRecipients(recipients []string) Check {
	const name = "recipients_valid"
	if len(recipients) == 0 {
		return failed(name, "there is no recipient")
	}
	for _, address := range recipients {
		if !deliverable(address) {
			return failed(name, "%s cannot receive mail: its domain must be a full name such as example.org", address)
		}
	}
	return passed(name, "every address is well formed")
}

func (a *Assurance) checkDomains(recipients []string) Check {
	const name = "recipient_domains"
	lists := slices.DeleteFunc([][]string{a.policy.AllowedDomains, a.policy.Tenant.AllowedDomains}, func(list []string) bool { return len(list) == 0 })
	if len(lists) == 0 {
		return passed(name, "no list of allowed domains is configured")
	}
	for _, allowed := range lists {
		for _, address := range recipients {
			if !slices.ContainsFunc(allowed, func(pattern string) bool { return domainMatches(pattern, domainOf(address)) }) {
				return failed(name, "%s is outside the allowed domains (%s)", address, strings.Join(allowed, ", "))
			}
		}
	}
	return passed(name, "every address is in an allowed domain")
}

func domainMatches(pattern, name string) bool {
	if suffix, wild := strings.CutPrefix(pattern, "*"); wild {
		return strings.HasSuffix(name, suffix)
	}
	return name == pattern
}

func (a *Assurance) checkCount(recipients []string) Check {
	const name = "recipient_count"
	most := min(a.policy.MaxRecipients, cmp.Or(a.policy.Tenant.MaxRecipients, MaxRecipients))
	if len(recipients) > most {
		return failed(name, "%d recipients, and at most %d are allowed", len(recipients), most)
	}
	return passed(name, "%d of at most %d", len(recipients), most)
}
