package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestTwentyApprovalsAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		run := s.external()
		proposal := s.propose(run, note("Twenty"))
		var approvals sync.WaitGroup
		for range 20 {
			approvals.Go(func() {
				_, err := s.api.ApproveProposal(t.Context(), proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})
				assert.NoError(t, err)
			})
		}
		approvals.Wait()
		s.outcome(proposal, domain.ProposalExecuted)
		must(s.api.FinishRun(t.Context(), run.ID, domain.FinishRequest{}))(t)
		s.closed(run)
		assert.Equal(t, 1, s.gmail.SendPosts())
		assert.Len(t, s.verified(run).Actions[0].Decisions, 1)
	})
}

// rival is something that ends a proposal, and so competes with its approval.
type rival struct {
	name      string
	expiresIn time.Duration
	act       func(*site, domain.Run, domain.Proposal) error
	event     domain.EventType
	outcome   domain.ProposalStatus
}

var rivals = []rival{
	{"cancel", 0, func(s *site, run domain.Run, _ domain.Proposal) error {
		_, err := s.api.CancelRun(s.t.Context(), run.ID)
		return err
	}, domain.EventRunCancelled, domain.ProposalVoid},
	{"revision", 0, func(s *site, run domain.Run, _ domain.Proposal) error {
		_, err := s.api.ReviseWorkItem(s.t.Context(), run.WorkItemID, domain.WorkItemRequest{Title: "Changed", Instructions: "Send nothing."})
		return err
	}, domain.EventRunPaused, domain.ProposalVoid},
	{"expiry", 2 * time.Second, func(_ *site, _ domain.Run, proposal domain.Proposal) error {
		<-time.After(time.Until(proposal.ExpiresAt))
		return nil
	}, domain.EventProposalExpired, domain.ProposalExpired},
}

func (s *site) proposeAgainst(r rival, subject string) (domain.Run, domain.Proposal) {
	run, request := s.external(), use(domain.ToolMailSend, note(subject))
	request.ExpiresIn = domain.Duration(r.expiresIn)
	return run, s.proposal(s.submit(run, request).ProposalID)
}

// Whichever wins, the record and the mailbox must agree, and nothing is claimed after the rival's commit.
func TestApprovalRacesItsRivals(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		var executed, mailed []string
		for _, r := range rivals {
			// The approval's head start grows, to land the rival before, during and after the send.
			for _, lead := range []time.Duration{0, 20 * time.Millisecond, 60 * time.Millisecond, 400 * time.Millisecond} {
				subject := fmt.Sprint(r.name, " ", lead)
				run, proposal := s.proposeAgainst(r, subject)
				if r.expiresIn > 0 {
					<-time.After(time.Until(proposal.ExpiresAt) - lead)
				}
				var race sync.WaitGroup
				race.Go(func() {
					code := refusal(s.api.ApproveProposal(t.Context(), proposal.ID, domain.ApproveRequest{Digest: proposal.Digest}))
					assert.Contains(t, []domain.Code{"", domain.CodeWrongState}, code)
				})
				<-time.After(lead)
				require.NoError(t, r.act(s, run, proposal))
				race.Wait()
				s.until(run.ID, func() bool { return !s.proposal(proposal.ID).Status.Open() })

				if status := s.verified(run).Actions[0].Status; status != domain.ProposalExecuted {
					assert.Equal(t, r.outcome, status, subject)
					continue
				}
				executed = append(executed, subject)
				claim := s.event(run, domain.EventProposalExecuting)
				assert.True(t, claim.At.Before(proposal.ExpiresAt), subject)
				if r.expiresIn == 0 {
					assert.Less(t, claim.Seq, s.event(run, r.event).Seq, subject)
				}
			}
		}
		for _, raw := range s.sent() {
			mailed = append(mailed, decode(t, raw).subject)
		}
		assert.Equal(t, executed, mailed)
		t.Logf("the approval won: %q", executed)
	})
}

// The narrowest case, forced: the rival commits when Relay has done everything but claim.
func TestRivalJustBeforeTheClaim(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		for _, r := range rivals {
			r.expiresIn *= 3
			run, proposal := s.proposeAgainst(r, r.name)
			gate := s.gmail.HoldProfile()
			s.approve(proposal)
			reach(t, gate.Reached)
			require.NoError(t, r.act(s, run, proposal))
			gate.Release()
			s.outcome(proposal, r.outcome)
			must(s.api.CancelRun(t.Context(), run.ID))(t)
			s.closed(run)
		}
		assert.Zero(t, s.gmail.SendPosts())
	})
}

func TestWhatExpiredWhileTheServerWasDownIsNeverClaimed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		run, proposal := s.proposeAgainst(rival{expiresIn: 6 * time.Second}, "Too late")
		gate := s.gmail.HoldProfile()
		s.approve(proposal)
		reach(t, gate.Reached)
		s.server.kill()
		<-time.After(time.Until(proposal.ExpiresAt))
		s.start()

		s.outcome(proposal, domain.ProposalExpired)
		assert.Equal(t, domain.CodeExpired, must(s.api.GetCall(t.Context(), run.ID, proposal.CallID, 0))(t).Error.Code)
		must(s.api.FinishRun(t.Context(), run.ID, domain.FinishRequest{}))(t)
		s.replay(run, "expired_while_down")
		assert.Zero(t, s.gmail.SendPosts())
	})
}
