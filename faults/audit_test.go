//go:build unix

package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// breach is a promise that was broken.
type breach string

const (
	sentTwice      breach = "sent twice"
	sentUnapproved breach = "sent unapproved"
	untrueRecord   breach = "untrue records"
	misfiled       breach = "with a wrong number of copies in Sent"
	stuckRun       breach = "stuck runs"
	badBundle      breach = "bundles that do not verify"
)

type result struct {
	// findings is empty if every promise was kept.
	findings map[breach][]string

	fates    map[fate]int
	outcomes map[domain.ProposalStatus]int

	took, slowestRun time.Duration

	runs, retries, faults, taken, reconciled, unknownButTaken, unknownAndTraceless int
}

func (r *result) find(kind breach, format string, args ...any) {
	r.findings[kind] = append(r.findings[kind], fmt.Sprintf(format, args...))
}

// audit compares three accounts: what the owner meant, what the ledger says, and what the service took.
func audit(errands []*errand, records map[*errand]record, mailbox []sent) result {
	r := result{findings: map[breach][]string{}, fates: map[fate]int{}, outcomes: map[domain.ProposalStatus]int{}, runs: len(errands), taken: len(mailbox)}
	copies := map[string][]sent{}
	for _, mail := range mailbox {
		copies[mail.subject] = append(copies[mail.subject], mail)
	}
	for _, errand := range errands {
		r.slowestRun = max(r.slowestRun, errand.took)
		if r.retries += errand.retries; errand.trouble != nil {
			r.find(stuckRun, "%s (%s): %v", errand.name, errand.id, errand.trouble)
		}
		if err := records[errand].err; err != nil {
			r.find(badBundle, "%s: %v", errand.name, err)
		}
		for _, letter := range errand.letters {
			r.checkMail(letter, copies[letter.Subject])
			actions := slices.DeleteFunc(slices.Clone(records[errand].actions), func(a *evidence.Action) bool { return subject(a.Terms) != letter.Subject })
			if len(actions) == 1 {
				r.checkRecord(letter, actions[0], copies[letter.Subject])
			} else {
				r.find(untrueRecord, "%s was asked for once, and proposed %d times", letter.Subject, len(actions))
			}
			delete(copies, letter.Subject)
		}
	}
	for subject := range copies {
		r.find(sentUnapproved, "%q was never asked for", subject)
	}
	return r
}

func (r *result) checkMail(letter letter, copies []sent) {
	if r.fates[letter.fate]++; len(copies) > 1 {
		r.find(sentTwice, "%s went %d times", letter.Subject, len(copies))
	}
	for _, mail := range copies {
		if letter.fate != approved || mail.to != letter.To[0] || mail.body != letter.Body {
			r.find(sentUnapproved, "%s was %s, and went as %+v", letter.Subject, letter.fate, mail)
		}
	}
}

// ends are the statuses in which each fate can leave a proposal. An approved one is void
// if its run was ended on an unknown outcome, and the sender then proved that it had not sent.
var ends = map[fate][]domain.ProposalStatus{
	approved: {domain.ProposalExecuted, domain.ProposalFailed, domain.ProposalUnknown, domain.ProposalVoid},
	rejected: {domain.ProposalRejected}, expired: {domain.ProposalExpired}, cancelled: {domain.ProposalVoid},
}

func (r *result) checkRecord(letter letter, action *evidence.Action, copies []sent) {
	if letter.fate == approved {
		r.outcomes[action.Status]++
	}
	if len(copies) > 0 && !slices.ContainsFunc(action.Decisions, func(d domain.Decision) bool { return d.Outcome == domain.ProposalApproved }) {
		r.find(sentUnapproved, "%s went with no approval in the ledger", letter.Subject)
	}
	if len(copies) == 1 && !copies[0].filedRightly(action.Status) {
		r.find(misfiled, "%s is %s, and Sent has it %d times", letter.Subject, action.Status, copies[0].copies)
	}
	switch {
	case action.Status.Open():
		r.find(stuckRun, "%s is still %s", letter.Subject, action.Status)
	case !slices.Contains(ends[letter.fate], action.Status):
		r.find(untrueRecord, "%s was %s, and is recorded as %s", letter.Subject, letter.fate, action.Status)
	case action.Status == domain.ProposalUnknown && len(copies) > 0 && copies[0].traceless:
		r.unknownAndTraceless++
	case action.Status == domain.ProposalUnknown:
		r.unknownButTaken += min(len(copies), 1)
	case action.Status != domain.ProposalExecuted && len(copies) > 0:
		r.find(untrueRecord, "%s went, and is recorded as %s", letter.Subject, action.Status)
	case action.Status != domain.ProposalExecuted:
	case !slices.ContainsFunc(copies, func(mail sent) bool { return mail.id == action.Receipt.MessageID }):
		r.find(untrueRecord, "%s has a receipt for %s, which is not that mail", letter.Subject, action.Receipt.MessageID)
	case action.Receipt.Source == domain.ReceiptReconciled && copies[0].traceless:
		r.find(untrueRecord, "%s was found by reconciling, though the service had left no proof", letter.Subject)
	case action.Receipt.Source == domain.ReceiptReconciled:
		r.reconciled++
	}
}

func (r result) String() string {
	text := fmt.Sprintf(`%d runs through %d faults in %v; the owner retried %d paused runs
the slowest run took %v, apart from long outages
%d mails approved; %d rejected, %d left to expire, %d cancelled
the service took %d
the approved are recorded as: %d executed (%d found by reconciling), %d failed, %d void, %d unknown (of those, the service took and filed %d, and took without filing %d)
`, r.runs, r.faults, r.took.Round(time.Second), r.retries, r.slowestRun, r.fates[approved], r.fates[rejected], r.fates[expired], r.fates[cancelled], r.taken,
		r.outcomes[domain.ProposalExecuted], r.reconciled, r.outcomes[domain.ProposalFailed], r.outcomes[domain.ProposalVoid],
		r.outcomes[domain.ProposalUnknown], r.unknownButTaken, r.unknownAndTraceless)
	for _, kind := range []breach{sentTwice, sentUnapproved, untrueRecord, misfiled, stuckRun, badBundle} {
		text += fmt.Sprintf("%s: %d\n", kind, len(r.findings[kind]))
	}
	return text
}
