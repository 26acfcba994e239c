//go:build unix

package faults

import (
	"bytes"
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// lookingTime is how long Countersign gets, after the last run, to find what the service has and to file its copies.
const lookingTime = 45 * time.Second

// sent is a mail that the service took.
type sent struct {
	id, to, subject, body string
	// copies counts those in Sent. A traceless mail is one of which the service filed none itself.
	copies    int
	traceless bool
}

// filedRightly wants one copy in Sent, except of a mail that nothing proves to have left.
func (m sent) filedRightly(status domain.ProposalStatus) bool {
	if m.traceless && status == domain.ProposalUnknown {
		return m.copies == 0
	}
	return m.copies == 1
}

// record is what a run's bundle says, or why it does not verify.
type record struct {
	actions []*evidence.Action
	err     error
}

// mailbox reads what the service took, with none of the product's code.
func (s *site) mailbox() (mails []sent) {
	if s.smtp != nil {
		return s.takenBySMTP()
	}
	for _, accepted := range s.gmail.Accepted() {
		mails = append(mails, s.readMail(accepted.ID, accepted.Raw))
	}
	return mails
}

func (s *site) takenCount() int {
	if s.smtp != nil {
		return len(s.smtp.Sink.Received())
	}
	return len(s.gmail.Accepted())
}

func (s *site) readMail(id string, raw []byte) sent {
	message := must(mail.ReadMessage(bytes.NewReader(raw)))(s.t)
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(s.t, err)
	plain := must(multipart.NewReader(message.Body, parameters["boundary"]).NextPart())(s.t)
	body := must(io.ReadAll(plain))(s.t)
	to := must(mail.ParseAddress(message.Header.Get("To")))(s.t)
	return sent{id: id, to: to.Address, subject: message.Header.Get("Subject"), body: strings.TrimSpace(string(body)), copies: 1}
}

// settle returns each run's verified record.
func (s *site) settle(errands []*errand) map[*errand]record {
	ctx, stop := context.WithTimeout(s.t.Context(), patience)
	defer stop()
	for giveUp := time.Now().Add(lookingTime); s.unsettled(ctx) && time.Now().Before(giveUp); {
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
		if errand.trouble != nil {
			s.logWorkflow(ctx, errand)
		}
	}
	return records
}

// logWorkflow shows what Temporal has open for a stuck run, since its file goes with the test.
func (s *site) logWorkflow(ctx context.Context, stuck *errand) {
	described, err := s.temporal.Client().DescribeWorkflowExecution(ctx, string(stuck.id), "")
	s.t.Logf("the workflow of %s: %v (error: %v)", stuck.name, described, err)
}

// unsettled reports whether a mail is yet to reach the service, to be found, or to have its one copy in Sent.
func (s *site) unsettled(ctx context.Context) bool {
	if s.passing.Load() > 0 {
		return true
	}
	unknown := must(persist(ctx, func() ([]domain.Proposal, error) {
		return s.api.ListProposals(ctx, domain.ProposalFilter{Status: domain.ProposalUnknown}).All()
	}))(s.t)
	return slices.ContainsFunc(s.mailbox(), func(taken sent) bool {
		if slices.ContainsFunc(unknown, func(p domain.Proposal) bool { return subject(&p.Terms) == taken.subject }) {
			return !taken.traceless
		}
		return taken.copies != 1
	})
}

func subject(terms *domain.Terms) string {
	proposed, _ := terms.Mail()
	return proposed.Subject
}
