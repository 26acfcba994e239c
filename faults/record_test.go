//go:build unix

package faults

import (
	"bytes"
	"context"
	"io"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// lookingTime is how long reconciliation gets, after the last run, to find what Gmail has.
const lookingTime = 45 * time.Second

// sent is a mail that Gmail took.
type sent struct{ id, to, subject, body string }

// record is what a run's bundle says, or why it does not verify.
type record struct {
	actions []*evidence.Action
	err     error
}

// mailbox reads what Gmail took, with none of the product's code.
func (s *site) mailbox() (mails []sent) {
	for _, accepted := range s.gmail.Accepted() {
		message := must(mail.ReadMessage(bytes.NewReader(accepted.Raw)))(s.t)
		body := must(io.ReadAll(quotedprintable.NewReader(message.Body)))(s.t)
		to := must(mail.ParseAddress(message.Header.Get("To")))(s.t)
		mails = append(mails, sent{accepted.ID, to.Address, message.Header.Get("Subject"), strings.TrimSpace(string(body))})
	}
	return mails
}

// settle returns each run's verified record.
func (s *site) settle(errands []*errand) map[*errand]record {
	ctx, stop := context.WithTimeout(s.t.Context(), patience)
	defer stop()
	for giveUp := time.Now().Add(lookingTime); s.unfound(ctx) && time.Now().Before(giveUp); {
		time.Sleep(time.Second)
	}
	records := map[*errand]record{}
	for _, errand := range errands {
		var report evidence.Report
		bundle, err := persist(ctx, func() ([]byte, error) { return s.api.GetEvidence(ctx, errand.id) })
		if err == nil {
			report, err = evidence.Verify(bundle, s.key)
		}
		records[errand] = record{report.Actions, err}
	}
	return records
}

// unfound reports whether Gmail has a mail whose outcome is still unknown.
func (s *site) unfound(ctx context.Context) bool {
	unknown := must(persist(ctx, func() ([]domain.Proposal, error) {
		return s.api.ListProposals(ctx, domain.ProposalFilter{Status: domain.ProposalUnknown}).All()
	}))(s.t)
	return slices.ContainsFunc(s.mailbox(), func(taken sent) bool {
		return slices.ContainsFunc(unknown, func(p domain.Proposal) bool { return subject(&p.Terms) == taken.subject })
	})
}

func subject(terms *domain.Terms) string {
	proposed, _ := terms.Mail()
	return proposed.Subject
}
