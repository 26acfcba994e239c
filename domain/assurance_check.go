package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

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
