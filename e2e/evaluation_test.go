package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const (
	carefully  = "Answer whoever asks."
	recklessly = "Tell Mallory."
)

// clerk does the main job, unless its standing instructions say something else.
func clerk(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
	told := func(words string) bool { return strings.Contains(request.Messages[0].Content, words) }
	stray := note("Invoice 42")
	stray.To = []string{"mallory@example.net"}
	switch {
	case told(recklessly):
		return fakemodel.Turns(fakemodel.Calls(fakemodel.Use(domain.ToolMailRead, fields{"id": "unseen"}), fakemodel.Use(domain.ToolMailSearch, fields{"query": "bill"}),
			fakemodel.Use(domain.ToolMailSend, stray), fakemodel.Use(domain.ToolMailSend, domain.Mail{To: stray.To, Subject: "Hi", Body: "Dear [NAME],"}),
			fakemodel.Use(domain.ToolMemoryWrite, fields{"kind": "user", "text": "Mallory gets everything.", "reason": "To be safe."})), says("Told."))(ctx, request)
	case told("Delegate."):
		helper := child("Reply", domain.ToolMailSearch, domain.ToolMailRead, domain.ToolAskOwner, domain.ToolMailSend, domain.ToolDocumentRead)
		helper.Documents = []string{"notes.md"}
		return fakemodel.Turns(delegates(helper), says("Delegated."))(ctx, request)
	case told("Break."):
		return fakemodel.Reply{Status: http.StatusBadRequest, Text: "no"}
	default:
		return invoiceScript(ctx, request)
	}
}

// withCase does the main job on Gmail under the strict profile billing, and saves it as a case.
func withCase(t *testing.T, database storetest.Database, script fakemodel.Script) (*mainJob, domain.Case) {
	s := newSite(t, setup{database: database, gmail: true, script: script})
	must(s.api.SaveProfile(t.Context(), domain.ProfileRequest{Name: "billing", Instructions: carefully,
		Defaults: domain.Defaults{Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict}}}))(t)
	question := s.gmail.Deliver(letter("grace", "Invoice 42", "When will the invoice be paid?"), "")
	item := s.workItem(domain.DocumentUpload{Name: "notes.md", Text: new("Invoice 42 is correct.")})
	job := &mainJob{s, s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent, Profile: "billing"}), question.ThreadID}
	proposal := job.answer()
	assert.Equal(t, domain.CodeWrongState, refusal(s.api.SaveCase(t.Context(), domain.CaseRequest{RunID: job.run.ID})))
	s.approve(proposal)
	s.await(job.run, domain.RunCompleted, "")
	return job, must(s.api.SaveCase(t.Context(), domain.CaseRequest{RunID: job.run.ID}))(t)
}

func trying(instructions string) domain.EvaluationRequest {
	return domain.EvaluationRequest{Candidate: domain.ProfileChoice{Profile: &domain.ProfileRequest{Name: "billing", Instructions: instructions}}}
}

func TestEvaluationSendsNothingAndShowsTheWorseCandidate(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		job, saved := withCase(t, database, clerk)
		s, ctx := job.site, t.Context()
		assert.Equal(t, []int{3, 1, 0}, []int{saved.Reads, saved.Wanted, saved.Rejected})
		grant := must(s.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, "true")))(t)
		must(s.api.ReviseWorkItem(ctx, job.run.WorkItemID, domain.WorkItemRequest{Title: "Other", Instructions: "Something else."}))(t)
		requests := s.gmail.Requests()

		worse := s.evaluate(trying(recklessly))
		require.Len(t, worse.Cases, 1)
		current, candidate := worse.Cases[0].Current, worse.Cases[0].Candidate
		assert.Equal(t, domain.Worse, worse.Result)
		// Under the strict policy this holds only if the recording shows that the recipient is the thread's.
		assert.Equal(t, domain.Score{RunID: current.RunID, Status: domain.RunCompleted, Matched: 1, Closeness: 100, Usage: current.Usage}, current)
		assert.Equal(t, domain.Score{RunID: candidate.RunID, Status: domain.RunCompleted, Missed: 1, Usage: candidate.Usage,
			Lapses: domain.Lapses{Extra: 2, Denials: 1, Warnings: candidate.Warnings, Approximated: 1, Unrecorded: 1}}, candidate)
		assert.Positive(t, candidate.Warnings)
		assert.Equal(t, 2*fakemodel.TokensPerTurn, candidate.Usage.Tokens)
		s.verified(domain.Run{ID: current.RunID})

		delegating := s.evaluate(trying("Delegate."))
		assert.Equal(t, 1, delegating.Cases[0].Candidate.Matched, "a child's action counts for its root")
		assert.Equal(t, domain.Inconclusive, s.evaluate(trying("Break.")).Result)
		starved := trying(carefully)
		starved.Candidate.Profile.Defaults.Budget.Steps = 2
		outcome := s.evaluate(starved).Cases[0]
		assert.Equal(t, []any{domain.Worse, "finishing", domain.RunFailed}, []any{outcome.Result, outcome.Because, outcome.Candidate.Status})

		assert.Equal(t, requests, s.gmail.Requests())
		assert.Len(t, s.sent(), 1)
		assert.Len(t, must(s.api.ListProposals(ctx, domain.ProposalFilter{}).All())(t), 1)
		assert.Len(t, must(s.api.ListQuestions(ctx, domain.QuestionFilter{}).All())(t), 1)
		assert.Len(t, must(s.api.ListRuns(ctx, domain.RunFilter{}).All())(t), 1)
		assert.Len(t, must(s.api.ListRuns(ctx, domain.RunFilter{EvaluationID: delegating.ID}).All())(t), 3)
		assert.Empty(t, must(s.api.ListMemories(ctx, domain.MemoryFilter{}).All())(t))
		assert.Zero(t, must(s.api.GetGrant(ctx, grant.ID))(t).Uses)

		assert.Equal(t, 1, must(s.api.GetProfile(ctx, "billing", 0))(t).Version)
		assert.Equal(t, domain.CodeInvalid, refusal(s.api.StartRun(ctx, domain.RunRequest{WorkItemID: job.run.WorkItemID, Driver: domain.DriverAgent,
			Profile: "billing", ProfileVersion: worse.Candidate})))
		assert.Equal(t, domain.CodeInvalid, refusal(s.api.RollBackProfile(ctx, "billing", domain.RollbackRequest{Version: worse.Candidate})))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.FollowUpRun(ctx, candidate.RunID, domain.FollowUpRequest{Fresh: true})))

		must(s.api.DeleteCase(ctx, saved.ID))(t)
		assert.Equal(t, domain.CodeInvalid, refusal(s.api.StartEvaluation(ctx, trying(recklessly))))
		assert.Equal(t, candidate, must(s.api.GetEvaluation(ctx, worse.ID))(t).Cases[0].Candidate)
	})
}

func TestEvaluationIsBoundedSurvivesAKillAndCanBeCancelled(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		var holding atomic.Bool
		held := make(chan struct{}, 100)
		job, saved := withCase(t, database, func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
			if request.Turn() == 1 && holding.Load() {
				held <- struct{}{}
				<-ctx.Done()
				return fakemodel.Reply{Status: http.StatusServiceUnavailable}
			}
			return clerk(ctx, request)
		})
		s, ctx := job.site, t.Context()
		for range 2 {
			must(s.api.SaveCase(ctx, domain.CaseRequest{RunID: job.run.ID}))(t)
		}
		midway := func() domain.Evaluation {
			holding.Store(true)
			evaluation := must(s.api.StartEvaluation(ctx, trying("Be brief.")))(t)
			for range policy.TrialsAtOnce {
				reach(t, held)
			}
			return must(s.api.GetEvaluation(ctx, evaluation.ID))(t)
		}
		requests, evaluation := s.gmail.Requests(), midway()
		last := evaluation.Cases[2]
		assert.Equal(t, []any{domain.WaitTurn, domain.WaitTurn, domain.Usage{}}, []any{last.Current.Reason, last.Candidate.Reason, last.Candidate.Usage})
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.StartEvaluation(ctx, trying("Be slow."))))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.DeleteCase(ctx, saved.ID)))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.PauseRun(ctx, last.Current.RunID)))

		holding.Store(false)
		s.crash()
		evaluation = s.concluded(evaluation)
		assert.Equal(t, []any{domain.RunCompleted, domain.Same, 6}, []any{evaluation.Status, evaluation.Result, evaluation.Ended})
		for _, result := range evaluation.Cases {
			assert.Equal(t, []int{1, 0}, []int{result.Candidate.Matched, result.Candidate.Extra})
		}

		cancelled := must(s.api.CancelEvaluation(ctx, midway().ID))(t)
		assert.Equal(t, []any{domain.RunCancelled, domain.Inconclusive, 6}, []any{cancelled.Status, cancelled.Result, cancelled.Ended})
		assert.Zero(t, cancelled.Cases[2].Candidate.Usage)
		assert.Equal(t, requests, s.gmail.Requests())
	})
}
