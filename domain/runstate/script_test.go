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

func (h *harness) suspend(kind domain.StepKind, calls ...runstate.TurnCall) {
	lease := h.acquire(kind)
	h.must(func(s *runstate.RunState) error { return s.SuspendScript(lease, calls, 0) })
}

func TestScriptIsToldAnOutcomeOnceAndForAll(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.shape = func(a *domain.Action) { a.Recovery = domain.RecoverNever }
	h.turn("", scriptCall)
	h.suspend(domain.StepTool, sendCall, sendCall)
	first, second := h.propose(), h.propose()
	h.turn("The drafts wait.")
	assert.Empty(t, h.due.Tasks)

	h.approve(first)
	h.report(h.claim(), fault(domain.CodeOutcomeUnknown))
	assert.Empty(t, h.due.Tasks, "a batch waits for all of its calls")
	require.NoError(t, h.reject(owner, second))
	steps, lease := h.run.Usage.Steps, h.acquire(domain.StepScript)
	assert.Equal(t, 5, steps, "two turns, the script and its two calls")

	require.NoError(t, h.settle(owner, first, domain.ProposalExecuted))
	entry, err := h.callOf(first).JournalEntry()
	require.NoError(t, err)
	assert.Contains(t, string(entry.Outcome), `"status":"unknown"`)

	h.must(func(s *runstate.RunState) error { return s.EndScript(lease, json.RawMessage(`{}`), nil, nil) })
	h.turn("Done.")
	assert.Equal(t, domain.RunCompleted, h.run.Status)
	for _, message := range h.messages {
		assert.Contains(t, []domain.CallID{"", h.calls[0].ID}, message.CallID, "the agent hears only of the script")
	}
}

func TestPauseInALongBatchSaysHowManyStepsItNeeds(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.run.Budget.Steps = 3
	h.turn("", scriptCall)
	lease := h.acquire(domain.StepTool)
	h.must(func(s *runstate.RunState) error {
		return s.SuspendScript(lease, []runstate.TurnCall{sendCall, sendCall}, 4998)
	})
	assert.Equal(t, domain.PauseBudget, h.run.Reason)
	assert.Equal(t, 5002, h.run.StepsNeeded, "a turn, the script and its batch")
	raised := h.run.RaisedBudget()
	assert.Greater(t, raised.Steps, 5002)

	h.must(func(s *runstate.RunState) error { return s.Resume(owner, domain.ResumeRequest{Budget: raised}) })
	assert.Zero(t, h.run.StepsNeeded)
}

func TestScriptMakesOnlyTheCallsThatTheRunHasRoomFor(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.turn("", append([]runstate.TurnCall{scriptCall}, slices.Repeat([]runstate.TurnCall{sendCall}, runstate.MaxOpenCalls-3)...)...)
	h.suspend(domain.StepTool, sendCall, sendCall, sendCall)
	require.Len(t, h.calls, runstate.MaxOpenCalls)
	assert.Equal(t, domain.CallRunning, h.calls[runstate.MaxOpenCalls-1].Status)
}
