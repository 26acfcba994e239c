package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// letter returns a received mail.
func letter(name, subject, body string) []byte {
	return fmt.Appendf(nil, "From: %[1]s <%[1]s@example.org>\r\nTo: owner@example.org\r\nSubject: %s\r\nMessage-ID: <%[1]s@example.org>\r\n"+
		"Date: Mon, 07 Dec 2026 09:00:00 +0000\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n%[3]s\r\n", name, subject, body)
}

// note returns a mail to send that passes Assurance.
func note(subject string) domain.Mail {
	return domain.Mail{To: []string{"ada@example.org"}, Subject: subject, Body: "Thank you, that works for me."}
}

// receive puts a mail in the local mailbox under this id.
func (s *site) receive(id string, raw []byte) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "mailbox", "inbox", id+".eml"), raw, 0o600))
}

// sent returns the mails that left, through Gmail if the site has it.
func (s *site) sent() (mails [][]byte) {
	s.t.Helper()
	local := must(filepath.Glob(filepath.Join(s.dir, "mailbox", "sent", "*.eml")))(s.t)
	if s.gmail != nil {
		require.Empty(s.t, local, "mail fell back to the local mailbox")
		for _, mail := range s.gmail.Accepted() {
			mails = append(mails, mail.Raw)
		}
	}
	for _, path := range local {
		mails = append(mails, must(os.ReadFile(path))(s.t))
	}
	return mails
}

func (s *site) workItem(documents ...domain.DocumentUpload) domain.WorkItem {
	s.t.Helper()
	return must(s.api.CreateWorkItem(s.t.Context(), domain.WorkItemRequest{Title: "Invoice", Instructions: "Reply to the invoice question from ada@example.org.", Documents: documents}))(s.t)
}

// begin starts a run, on a new Work Item unless the request names one.
func (s *site) begin(request domain.RunRequest) domain.Run {
	s.t.Helper()
	if request.WorkItemID == "" {
		request.WorkItemID = s.workItem().ID
	}
	return must(s.api.StartRun(s.t.Context(), request))(s.t)
}

func (s *site) external() domain.Run {
	return s.begin(domain.RunRequest{Driver: domain.DriverExternal})
}
func (s *site) agent() domain.Run { return s.begin(domain.RunRequest{Driver: domain.DriverAgent}) }

func use[Arguments any](tool domain.ToolName, arguments Arguments) domain.CallRequest {
	raw, err := json.Marshal(arguments)
	if err != nil {
		panic(err)
	}
	return domain.CallRequest{Tool: tool, Arguments: raw}
}

// submit makes a call and waits until it has been served.
func (s *site) submit(run domain.Run, request domain.CallRequest) domain.Call {
	s.t.Helper()
	call := must(s.api.SubmitCall(s.t.Context(), run.ID, request))(s.t)
	s.until(run.ID, func() bool {
		call = must(s.api.GetCall(s.t.Context(), run.ID, call.ID, 0))(s.t)
		return call.Status != domain.CallRunning
	})
	return call
}

func (s *site) propose(run domain.Run, mail domain.Mail) domain.Proposal {
	s.t.Helper()
	call := s.submit(run, use(domain.ToolMailSend, mail))
	require.Equal(s.t, domain.CallPending, call.Status, call.Error)
	return s.proposal(call.ProposalID)
}

func (s *site) proposal(id domain.ProposalID) domain.Proposal {
	s.t.Helper()
	return must(s.api.GetProposal(s.t.Context(), id))(s.t)
}

func (s *site) pending(run domain.Run) []domain.Proposal {
	s.t.Helper()
	return must(s.api.ListProposals(s.t.Context(), domain.ProposalFilter{RunID: run.ID, Status: domain.ProposalPending}).All())(s.t)
}

func (s *site) approve(proposal domain.Proposal) {
	s.t.Helper()
	must(s.api.ApproveProposal(s.t.Context(), proposal.ID, domain.ApproveRequest{Digest: proposal.Digest}))(s.t)
}

// until waits, on the run's event stream, for a condition to hold.
func (s *site) until(run domain.RunID, holds func() bool) {
	s.t.Helper()
	ctx, stop := context.WithTimeout(s.t.Context(), patience)
	defer stop()
	seen := len(s.events(run))
	if holds() {
		return
	}
	for _, err := range s.api.FollowRun(ctx, run, seen) {
		if err == nil && holds() {
			return
		}
	}
	for _, event := range s.events(run) {
		s.t.Logf("%s %+v %.300s", event.Type, event.Data, event.Content)
	}
	s.t.Fatal("the run never came to what the test waited for")
}

// await waits for a run to have this status and reason.
func (s *site) await(run domain.Run, status domain.RunStatus, reason domain.Reason) domain.Run {
	s.t.Helper()
	s.until(run.ID, func() bool {
		run = must(s.api.GetRun(s.t.Context(), run.ID))(s.t)
		return run.Status == status && run.Reason == reason
	})
	return run
}

// outcome waits for a proposal to have this status.
func (s *site) outcome(proposal domain.Proposal, status domain.ProposalStatus) domain.Proposal {
	s.t.Helper()
	s.until(proposal.RunID, func() bool {
		proposal = s.proposal(proposal.ID)
		return proposal.Status == status
	})
	return proposal
}

func (s *site) events(run domain.RunID) []domain.Event {
	s.t.Helper()
	return must(s.api.ListEvents(s.t.Context(), run).All())(s.t)
}

func (s *site) steps(run domain.Run) []domain.Step {
	s.t.Helper()
	return must(s.api.ListSteps(s.t.Context(), run.ID).All())(s.t)
}

// verified checks a run's evidence against the server's key.
func (s *site) verified(run domain.Run) evidence.Report {
	s.t.Helper()
	bundle := must(s.api.GetEvidence(s.t.Context(), run.ID))(s.t)
	return must(evidence.Verify(bundle, must(s.api.GetServer(s.t.Context()))(s.t).PublicKey))(s.t)
}

// event returns a run's first event of a type.
func (s *site) event(run domain.Run, kind domain.EventType) domain.Event {
	s.t.Helper()
	events := s.events(run.ID)
	i := slices.IndexFunc(events, func(event domain.Event) bool { return event.Type == kind })
	require.GreaterOrEqual(s.t, i, 0, "no %s event", kind)
	return events[i]
}
