package runstate_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var scriptCall = runstate.TurnCall{Kind: domain.StepTool, CallRequest: domain.CallRequest{Tool: domain.ToolRunScript}}

func (b *bench) suspend(kind domain.StepKind, calls ...runstate.TurnCall) {
	lease := b.acquire(kind)
	b.must(func(s *runstate.RunState) error { return s.SuspendScript(lease, calls, 0) })
}

func TestScriptIsToldAnOutcomeOnceAndForAll(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.shape = func(a *domain.Action) { a.Recovery = domain.RecoverNever }
	b.turn("", scriptCall)
	b.suspend(domain.StepTool, sendCall, sendCall)
	first, second := b.propose(), b.propose()
	b.turn("The drafts wait.")
	assert.Empty(t, b.due.Tasks)

	b.approve(first)
	b.report(b.claim(), fault(domain.CodeOutcomeUnknown))
	assert.Empty(t, b.due.Tasks, "a batch waits for all of its calls")
	require.NoError(t, b.reject(owner, second))
	steps, lease := b.run.Usage.Steps, b.acquire(domain.StepScript)
	assert.Equal(t, 5, steps, "two turns, the script and its two calls")

	require.NoError(t, b.settle(owner, first, domain.ProposalExecuted))
	entry, err := b.callOf(first).JournalEntry()
	require.NoError(t, err)
	assert.Contains(t, string(entry.Outcome), `"status":"unknown"`)

	b.must(func(s *runstate.RunState) error { return s.EndScript(lease, json.RawMessage(`{}`), nil, nil) })
	b.turn("Done.")
	assert.Equal(t, domain.RunCompleted, b.run.Status)
	for _, message := range b.messages {
		assert.Contains(t, []domain.CallID{"", b.calls[0].ID}, message.CallID, "the agent hears only of the script")
	}
}

func TestPauseInALongBatchSaysHowManyStepsItNeeds(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.run.Budget.Steps = 3
	b.turn("", scriptCall)
	lease := b.acquire(domain.StepTool)
	b.must(func(s *runstate.RunState) error {
		return s.SuspendScript(lease, []runstate.TurnCall{sendCall, sendCall}, 4998)
	})
	assert.Equal(t, domain.PauseBudget, b.run.Reason)
	assert.Equal(t, 5002, b.run.StepsNeeded, "a turn, the script and its batch")
	raised := b.run.RaisedBudget()
	assert.Greater(t, raised.Steps, 5002)

	b.must(func(s *runstate.RunState) error { return s.Resume(owner, domain.ResumeRequest{Budget: raised}) })
	assert.Zero(t, b.run.StepsNeeded)
}

func TestScriptMakesOnlyTheCallsThatTheRunHasRoomFor(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.turn("", append([]runstate.TurnCall{scriptCall}, slices.Repeat([]runstate.TurnCall{sendCall}, runstate.MaxOpenCalls-3)...)...)
	b.suspend(domain.StepTool, sendCall, sendCall, sendCall)
	require.Len(t, b.calls, runstate.MaxOpenCalls)
	assert.Equal(t, domain.CallRunning, b.calls[runstate.MaxOpenCalls-1].Status)
}
