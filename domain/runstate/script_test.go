package runstate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var scriptCall = runstate.TurnCall{Kind: domain.StepTool, CallRequest: domain.CallRequest{Tool: domain.ToolRunScript}}

func (b *bench) suspend(kind domain.StepKind, calls ...runstate.TurnCall) {
	lease := b.acquire(kind)
	b.must(func(s *runstate.RunState) error { return s.SuspendScript(lease, calls) })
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
