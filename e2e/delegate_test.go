package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// cast is a model that plays the part whose name a run's task begins with. The part "" is the root's.
type cast map[string][]fakemodel.Reply

func (c cast) play(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
	turns, named := c[partOf(request)]
	if !named {
		turns = c[""]
	}
	return fakemodel.Turns(turns...)(ctx, request)
}

func partOf(request fakemodel.Request) string { return strings.Fields(request.Messages[1].Content)[0] }

func says(text string) fakemodel.Reply { return fakemodel.Reply{Text: text} }

func child(part string, tools ...domain.ToolName) runstate.DelegateRequest {
	return runstate.DelegateRequest{Instructions: part, Tools: append([]domain.ToolName{}, tools...)}
}

func delegates(requests ...runstate.DelegateRequest) (reply fakemodel.Reply) {
	for _, request := range requests {
		reply.Calls = append(reply.Calls, fakemodel.Use(domain.ToolDelegate, request))
	}
	return reply
}

func sends(mail domain.Mail) fakemodel.Reply {
	return fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, mail))
}

// delegate starts a child of an external run.
func (s *site) delegate(run domain.Run, request runstate.DelegateRequest) (domain.Call, domain.Run) {
	s.t.Helper()
	call := s.submit(run, use(domain.ToolDelegate, request))
	require.NotEmpty(s.t, call.ChildID, call.Error)
	return call, must(s.api.GetRun(s.t.Context(), call.ChildID))(s.t)
}

func (s *site) settled(call domain.Call) domain.Call {
	s.t.Helper()
	call = must(s.api.GetCall(s.t.Context(), call.RunID, call.ID, patience))(s.t)
	require.True(s.t, call.Status.Finished(), call.Status)
	return call
}

func (s *site) childResult(call domain.Call) (result domain.ChildResult) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal(s.settled(call).Result, &result))
	return result
}

// tree returns a root's runs, oldest first.
func (s *site) tree(root domain.Run) []domain.Run {
	runs := must(s.api.ListRuns(s.t.Context(), domain.RunFilter{RootID: root.ID}).All())(s.t)
	slices.Reverse(runs)
	return runs
}

func (s *site) calls(run domain.Run) []domain.Call {
	return must(s.api.ListCalls(s.t.Context(), run.ID).All())(s.t)
}

func TestAuthorityOnlyNarrowsDownATree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		tries := []fakemodel.Call{
			fakemodel.Use(domain.ToolMailSend, note("Directly")),
			fakemodel.Use(domain.ToolRunScript, source{`result = mail_send(to=["ada@example.org"], subject="By script", body="Hello.")["status"]`}),
			fakemodel.Use(domain.ToolDelegate, child("accomplice", domain.ToolMailSend)),
			fakemodel.Use(domain.ToolDocumentRead, map[string]string{"name": "kept.txt"}),
		}
		handed := []domain.ToolName{domain.ToolDelegate, domain.ToolRunScript, domain.ToolDocumentRead}
		first := child("child", handed...)
		first.Documents = []string{"handed.txt"}
		s := newSite(t, setup{database: database, script: cast{
			"":           {delegates(first), says("All done.")},
			"child":      {fakemodel.Calls(tries...), delegates(child("grandchild", handed...)), says("Child done.")},
			"grandchild": {fakemodel.Calls(tries...), says("Grandchild done.")},
		}.play})
		item := s.workItem(domain.DocumentUpload{Name: "handed.txt", Text: new("For the child.")}, domain.DocumentUpload{Name: "kept.txt", Text: new("Not for it.")})
		root := s.await(s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent, Tools: handed}), domain.RunCompleted, "")

		runs, steps := s.tree(root), len(s.steps(root))
		require.Len(t, runs, 3)
		for _, run := range runs[1:] {
			denied := 0
			for _, call := range s.calls(run) {
				switch {
				case call.Tool == domain.ToolDocumentRead:
					assert.Equal(t, domain.CallFailed, call.Status)
				case call.Tool == domain.ToolRunScript:
					assert.Contains(t, string(call.Result), `"result":"denied"`)
				case call.ChildID == "":
					assert.Equal(t, domain.CodeToolNotAllowed, call.Error.Code)
					denied++
				}
			}
			assert.Equal(t, 3, denied)
			steps += len(slices.DeleteFunc(s.steps(run), func(step domain.Step) bool { return step.Kind == domain.StepScript }))
			s.verified(run)
		}
		assert.Equal(t, steps, root.Usage.Steps)
		assert.Zero(t, root.Lent)
		assert.Empty(t, s.sent())
		for _, request := range s.model.Requests() {
			if partOf(request) == "child" {
				assert.Equal(t, "child\n\nDocuments that come with this task:\n- handed.txt (text/plain; charset=utf-8, 14 bytes)", request.Messages[1].Content)
			}
		}
		started := s.closed(runs[1]).Events[0].GetWorkflowExecutionStartedEventAttributes()
		assert.Equal(t, string(root.ID), started.GetParentWorkflowExecution().GetWorkflowId())
		if database == storetest.SQLite {
			s.replay(runs[1], "delegated")
		}
	})
}

func TestChildrenOnASharedBudgetNeverOverspendIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		third := make(chan struct{}, 100)
		spender := func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
			if request.Turn() == 2 {
				third <- struct{}{}
			}
			reply := fakemodel.Calls(fakemodel.Use(domain.ToolMailSearch, map[string]string{"query": fmt.Sprint("word", request.Turn())}))
			reply.Text, reply.Usage = "Still looking.", &domain.ModelUsage{Input: 100, Output: request.MaxOutputTokens}
			return reply
		}
		s := newSite(t, setup{database: database, script: spender})
		budget := domain.Budget{Steps: 40, Tokens: 150_000}
		root := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: budget})
		request := child("spender", domain.ToolMailSearch)
		request.Budget = domain.Budget{Steps: 41}
		assert.Equal(t, domain.CodeExceedsParent, s.submit(root, use(domain.ToolDelegate, request)).Error.Code)
		request.Budget, request.Timeout = domain.Budget{}, domain.Duration(8*domain.Day)
		assert.Equal(t, domain.CodeExceedsParent, s.submit(root, use(domain.ToolDelegate, request)).Error.Code)

		request.Budget, request.Timeout = domain.Budget{Steps: 11, Tokens: 50_000}, 0
		var calls []domain.Call
		for range 3 {
			call, _ := s.delegate(root, request)
			calls = append(calls, call)
		}
		<-third
		s.crash()
		spent := 0
		for _, call := range calls {
			result := s.childResult(call)
			assert.Equal(t, domain.ChildPartial, result.Outcome)
			assert.Equal(t, "Still looking.", result.Answer)
			assert.LessOrEqual(t, result.Usage.Tokens, request.Budget.Tokens)
			assert.LessOrEqual(t, result.Usage.Steps, request.Budget.Steps)
			spent += result.Usage.Tokens
		}
		root = must(s.api.GetRun(t.Context(), root.ID))(t)
		assert.Equal(t, spent, root.Usage.Tokens)
		assert.Greater(t, spent, budget.Tokens/2)
		assert.LessOrEqual(t, root.Usage.Steps, budget.Steps)
		assert.Zero(t, root.Lent)
	})
}

func TestPauseAndCancelReachTheWholeTree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, script: cast{
			"writer":  {sends(note("From a child")), says("Drafted.")},
			"asker":   {fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "Which one?"}))},
			"manager": {delegates(child("writer", domain.ToolMailSend))},
		}.play}), t.Context()
		root := s.external()
		_, writer := s.delegate(root, child("writer", domain.ToolMailSend))
		_, asker := s.delegate(root, child("asker", domain.ToolAskOwner))
		_, manager := s.delegate(root, child("manager", domain.ToolDelegate, domain.ToolMailSend))
		s.await(writer, domain.RunWaiting, domain.WaitApproval)
		s.await(asker, domain.RunWaiting, domain.WaitQuestion)
		s.await(manager, domain.RunWaiting, domain.WaitChild)
		grandchild := s.await(s.tree(root)[4], domain.RunWaiting, domain.WaitApproval)
		deep := s.pending(grandchild)[0]
		assert.Equal(t, []domain.RunID{root.ID, manager.ID, grandchild.ID}, deep.Chain)
		assert.Equal(t, domain.OriginOwner, deep.Provenance.Recipients[0].Origin, "the root's instructions name Ada")
		assert.Equal(t, []domain.RunID{root.ID, asker.ID}, must(s.api.ListQuestions(ctx, domain.QuestionFilter{RootID: root.ID}).All())(t)[0].Chain)

		must(s.api.PauseRun(ctx, root.ID))(t)
		for _, run := range s.tree(root)[1:] {
			assert.Equal(t, domain.PauseParent, run.Reason)
		}
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ResumeRun(ctx, grandchild.ID, domain.ResumeRequest{})))
		s.approve(deep)
		s.live(grandchild, domain.PauseParent)
		assert.Empty(t, s.sent())
		must(s.api.ResumeRun(ctx, root.ID, domain.ResumeRequest{}))(t)
		s.outcome(deep, domain.ProposalExecuted)
		s.until(manager.ID, func() bool { return len(s.tree(root)) == 6 })
		s.await(s.tree(root)[5], domain.RunWaiting, domain.WaitApproval)

		must(s.api.CancelRun(ctx, root.ID))(t)
		for _, run := range s.tree(root) {
			assert.True(t, run.Status == domain.RunCancelled || run.ID == grandchild.ID, run.Status)
			assert.Zero(t, run.Lent)
			s.closed(run)
		}
		assert.Len(t, must(s.api.ListProposals(ctx, domain.ProposalFilter{RootID: root.ID, Status: domain.ProposalVoid}).All())(t), 2)
		assert.Len(t, s.sent(), 1)
	})
}

func TestChildOutcomesAreToldApart(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: cast{
		"good":    {says("Fine.")},
		"broken":  {{Status: 400, Text: "No such model."}},
		"writer":  {sends(note("From a child")), says("Drafted.")},
		"halfway": {sends(note("Before failing")), {Status: 400, Text: "No such model."}},
	}.play})
	root := s.external()
	partial, halfway := s.delegate(root, child("halfway", domain.ToolMailSend))
	s.approve(s.pending(s.await(halfway, domain.RunPaused, domain.PauseStepFailed))[0])
	good, _ := s.delegate(root, child("good"))
	broken, _ := s.delegate(root, child("broken"))
	cancelled, writer := s.delegate(root, child("writer", domain.ToolMailSend))
	s.await(writer, domain.RunWaiting, domain.WaitApproval)
	must(s.api.CancelRun(t.Context(), writer.ID))(t)
	for outcome, call := range map[domain.ChildOutcome]domain.Call{domain.ChildSucceeded: good, domain.ChildFailed: broken, domain.ChildCancelled: cancelled, domain.ChildPartial: partial} {
		assert.Equal(t, outcome, s.childResult(call).Outcome)
		assert.Equal(t, outcome == domain.ChildSucceeded, s.settled(call).Status == domain.CallDone)
	}
	assert.Equal(t, []string{"/answer"}, s.childResult(good).Tainted)
}

func TestGrantsPassDownOnlyWhenMarkedAndChildrenCanFailClosed(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{script: cast{"writer": {sends(note("From a child")), says("Drafted.")}}.play}), t.Context()
	must(s.api.SaveProfile(ctx, domain.ProfileRequest{Name: "quiet", Defaults: domain.Defaults{Conditions: domain.Conditions{Escalation: domain.FailClosed}}}))(t)
	root := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Profile: "quiet"})
	grant := grantFor(domain.ToolMailSend, toAda)
	must(s.api.CreateGrant(ctx, grant))(t)
	call, writer := s.delegate(root, child("writer", domain.ToolMailSend))
	assert.Zero(t, s.childResult(call).Executed)
	assert.Equal(t, domain.CodeNotEscalated, s.calls(writer)[0].Error.Code)

	grant.Scope, grant.RunID, grant.Inherit = domain.ScopeRun, root.ID, true
	must(s.api.CreateGrant(ctx, grant))(t)
	call, _ = s.delegate(root, child("writer", domain.ToolMailSend))
	assert.Equal(t, 1, s.childResult(call).Executed)
	assert.Len(t, s.sent(), 1)
}

func TestASwarmCannotFloodTheInbox(t *testing.T) {
	t.Parallel()
	var flood fakemodel.Reply
	for i := range 30 {
		flood.Calls = append(flood.Calls, fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: fmt.Sprint("Question ", i)}))
	}
	s := newSite(t, setup{script: cast{"asker": {flood}}.play})
	root := s.external()
	for range 2 {
		_, asker := s.delegate(root, child("asker", domain.ToolAskOwner))
		s.await(asker, domain.RunWaiting, domain.WaitQuestion)
	}
	assert.Len(t, must(s.api.ListQuestions(t.Context(), domain.QuestionFilter{RootID: root.ID}).All())(t), runstate.MaxEscalations)
}

func TestDepthAndFanOutAreBounded(t *testing.T) {
	t.Parallel()
	asker := child("asker", domain.ToolAskOwner)
	s := newSite(t, setup{script: cast{
		"digger": {delegates(child("digger", domain.ToolDelegate)), says("Dug.")},
		"swarm":  {delegates(slices.Repeat([]runstate.DelegateRequest{asker}, runstate.MaxOpenChildren+2)...)},
		"asker":  {fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "May I?"}))},
	}.play})
	root := s.external()
	call, _ := s.delegate(root, child("digger", domain.ToolDelegate))
	s.settled(call)
	runs := s.tree(root)
	require.Len(t, runs, 1+runstate.MaxDepth)
	assert.Equal(t, domain.CodeExceedsParent, s.calls(runs[runstate.MaxDepth])[0].Error.Code)

	_, swarm := s.delegate(root, child("swarm", domain.ToolDelegate, domain.ToolAskOwner))
	s.await(swarm, domain.RunWaiting, domain.WaitChild)
	children := func() []domain.Run {
		return must(s.api.ListRuns(t.Context(), domain.RunFilter{ParentID: swarm.ID}).All())(t)
	}
	require.Len(t, children(), runstate.MaxOpenChildren)
	must(s.api.CancelRun(t.Context(), children()[0].ID))(t)
	s.await(swarm, domain.RunWaiting, domain.WaitChild)
	assert.Len(t, children(), runstate.MaxOpenChildren+1)
}
