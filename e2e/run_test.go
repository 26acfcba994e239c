package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var searchInbox = use(domain.ToolMailSearch, fields{"query": ""})

func TestAssureThenAdvance(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		run := s.external()
		advance := func(id domain.VerdictID) (domain.Run, error) {
			return s.api.AdvanceRun(ctx, run.ID, domain.AdvanceRequest{VerdictID: id})
		}
		verdict := must(s.api.AssureRun(ctx, run.ID))(t)
		assert.True(t, verdict.Passed())
		assert.Equal(t, verdict, must(s.api.AssureRun(ctx, run.ID))(t))
		assert.Equal(t, domain.CodeWrongState, refusal(advance(must(s.api.AssureRun(ctx, s.external().ID))(t).ID)))

		for range 2 {
			assert.Equal(t, domain.PauseRecorded, must(advance(verdict.ID))(t).Reason)
		}
		require.Len(t, s.steps(run), 1)
		assert.Equal(t, domain.StepRecord, s.steps(run)[0].Kind)

		must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{}))(t)
		verdict = must(s.api.AssureRun(ctx, run.ID))(t)
		must(s.api.ReviseWorkItem(ctx, run.WorkItemID, domain.WorkItemRequest{Title: "New", Instructions: "Other."}))(t)
		assert.Equal(t, domain.CodeWrongState, refusal(advance(verdict.ID)))
		failing := must(s.api.AssureRun(ctx, run.ID))(t)
		assert.Equal(t, domain.Fail, failing.Result)
		assert.Equal(t, domain.CodeWrongState, refusal(advance(failing.ID)))
		assert.Len(t, s.steps(run), 1)
		must(s.api.CancelRun(ctx, run.ID))(t)
		s.replay(run, "assure_and_advance")
	})
}

func TestNewRevisionPausesForGood(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{}), t.Context()
	first := s.workItem(domain.DocumentUpload{Name: "a.txt", Text: new("one")})
	run := s.begin(domain.RunRequest{WorkItemID: first.ID, Driver: domain.DriverExternal})
	proposal := s.propose(run, note("Outdated"))
	second := must(s.api.ReviseWorkItem(ctx, first.ID, domain.WorkItemRequest{Title: "New", Instructions: "Other."}))(t)

	assert.Equal(t, domain.PauseSuperseded, must(s.api.GetRun(ctx, run.ID))(t).Reason)
	assert.Equal(t, domain.ProposalVoid, s.proposal(proposal.ID).Status)
	assert.Equal(t, domain.CodeWrongState, refusal(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{})))
	assert.Equal(t, []domain.WorkItem{first, second}, must(s.api.ListRevisions(ctx, first.ID).All())(t))
	assert.Equal(t, "one", string(must(s.api.GetDocument(ctx, first.ID, 2, "a.txt"))(t)))
	assert.Equal(t, 2, s.begin(domain.RunRequest{WorkItemID: first.ID, Driver: domain.DriverExternal}).Revision)
}

func TestPauseKeepsAnApprovalAcrossARestart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		run := s.external()
		proposal := s.propose(run, note("Later"))
		must(s.api.PauseRun(ctx, run.ID))(t)
		s.approve(proposal)
		s.crash()
		s.live(run, domain.PauseOwner)
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.SubmitCall(ctx, run.ID, searchInbox)))
		assert.Empty(t, s.sent())

		must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{}))(t)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.Len(t, s.sent(), 1)
	})
}

func TestSpentBudgetStopsStepsButNotAnApprovedAction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		script := fakemodel.Turns(fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, note("One")), fakemodel.Use(domain.ToolMailSend, note("Two"))), fakemodel.Reply{Text: "Done."})
		s, ctx := newSite(t, setup{database: database, script: script}), t.Context()
		run := s.begin(domain.RunRequest{Driver: domain.DriverAgent, Budget: domain.Budget{Steps: 2}})
		s.until(run.ID, func() bool { return len(s.pending(run)) == 1 })
		first := s.pending(run)[0]
		s.approve(first)
		s.outcome(first, domain.ProposalExecuted)
		assert.Equal(t, 2, s.await(run, domain.RunPaused, domain.PauseBudget).Usage.Steps)
		assert.Equal(t, domain.CodeBudgetExhausted, refusal(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{})))

		must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{Budget: domain.Budget{Steps: 4}}))(t)
		s.await(run, domain.RunWaiting, domain.WaitApproval)
		s.approve(s.pending(run)[0])
		assert.Equal(t, 200, s.await(run, domain.RunPaused, domain.PauseBudget).Usage.Tokens)
		must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{Budget: domain.Budget{Steps: 5}}))(t)
		assert.Equal(t, "Done.", s.await(run, domain.RunCompleted, "").Answer)
		assert.Len(t, s.sent(), 2)

		short := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 1}})
		s.submit(short, searchInbox)
		assert.Equal(t, domain.CodeBudgetExhausted, refusal(s.api.SubmitCall(ctx, short.ID, searchInbox)))
		assert.Equal(t, domain.PauseBudget, must(s.api.GetRun(ctx, short.ID))(t).Reason)
	})
}

func TestDeadlineSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Timeout: domain.Duration(6 * time.Second)})
	proposal := s.propose(run, note("Never decided"))
	s.crash()
	assert.False(t, s.await(run, domain.RunExpired, "").EndedAt.Before(run.Deadline))
	assert.Equal(t, domain.ProposalVoid, s.proposal(proposal.ID).Status)
	s.replay(run, "deadline")
}

func TestModelErrors(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		answer int
		status domain.RunStatus
		reason domain.Reason
	}{
		"a permanent error pauses the run": {http.StatusBadRequest, domain.RunPaused, domain.PauseStepFailed},
		"an outage is waited out":          {http.StatusServiceUnavailable, domain.RunWaiting, domain.WaitOutage},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mended atomic.Bool
			s := newSite(t, setup{script: func(context.Context, fakemodel.Request) fakemodel.Reply {
				if mended.Load() {
					return fakemodel.Reply{Text: "Fine."}
				}
				return fakemodel.Reply{Status: want.answer, Text: "trouble at the provider"}
			}})
			run := s.await(s.agent(), want.status, want.reason)
			assert.Contains(t, s.cli("show", string(run.ID)).ends(0), "trouble at the provider")
			s.crash()
			s.live(run, want.reason)

			mended.Store(true)
			if want.status == domain.RunPaused {
				assert.Contains(t, run.Error.Message, "trouble at the provider")
				assert.Len(t, s.model.Requests(), 1)
				must(s.api.RetryRun(t.Context(), run.ID))(t)
			}
			run = s.await(run, domain.RunCompleted, "")
			assert.Nil(t, run.Error)
			assert.Nil(t, run.Delay)
			assert.Len(t, s.steps(run), 1)
			assert.NotContains(t, s.replay(run, fmt.Sprint("retried_after_", want.answer)), "trouble")
		})
	}
}

func TestCancelInterruptsAModelCall(t *testing.T) {
	t.Parallel()
	script, reached, abandoned := holdTurn(0, invoiceScript)
	s := newSite(t, setup{script: script})
	run := s.agent()
	reach(t, reached)
	assert.Equal(t, []domain.Task{{RunID: run.ID, Step: 1, Kind: domain.StepModel}}, must(s.api.GetLive(t.Context(), run.ID))(t).Current)
	assert.Equal(t, domain.RunCancelled, must(s.api.CancelRun(t.Context(), run.ID))(t).Status)
	reach(t, abandoned)
	assert.Equal(t, domain.StepCancelled, s.steps(run)[0].Status)
	s.replay(run, "cancelled_during_a_model_call")
}

func TestAgentHearsOfEveryOutcome(t *testing.T) {
	t.Parallel()
	careless := note("Hello")
	careless.Body = "Regards, [Your name]"
	s := newSite(t, setup{script: fakemodel.Turns(fakemodel.Calls(
		fakemodel.Use(domain.ToolMailSend, careless),
		fakemodel.Call{Name: "mail_send", Arguments: `{"to": [`},
		fakemodel.Call{Name: "launch rocket\x00", Arguments: `{}`},
		fakemodel.Use(domain.ToolMailSearch, fields{"query": ""}),
		fakemodel.Use(domain.ToolMailSend, note("Rejected")),
		fakemodel.Use(domain.ToolMailSend, note("Left to expire")),
	), fakemodel.Reply{Text: "Waiting."})})
	run := s.begin(domain.RunRequest{Driver: domain.DriverAgent, Tools: []domain.ToolName{domain.ToolMailSend}, ApprovalTimeout: domain.Duration(8 * time.Second)})
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	var told []string
	for _, r := range reports(s.model.Requests()[1]) {
		if told = append(told, string(r.Status)); r.Error != nil {
			told[len(told)-1] += " " + string(r.Error.Code)
		}
	}
	assert.Equal(t, []string{"denied verdict_failed", "failed invalid", "failed unknown_tool", "denied tool_not_allowed", "pending", "pending"}, told)

	must(s.api.RejectProposal(t.Context(), s.pending(run)[0].ID, domain.RejectRequest{Reason: "Wrong person."}))(t)
	s.await(run, domain.RunCompleted, "")
	requests := s.model.Requests()
	require.Len(t, requests, 4)
	assert.Contains(t, requests[2].News()[0], "Wrong person.")
	assert.Contains(t, requests[3].News()[0], `"code":"expired"`)
	assert.Empty(t, s.sent())
}
