package runstate_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// drafts is an agent that has proposed two mails and stopped.
func drafts(t *testing.T) (b *bench, first, second domain.ProposalID) {
	t.Helper()
	b = agent(t)
	b.turn("", sendCall, sendCall)
	first, second = b.propose(), b.propose()
	b.turn("Two drafts wait for you.")
	require.Equal(t, "approval", b.standing())
	return b, first, second
}

func (b *bench) lastMessage() domain.Message { return b.messages[len(b.messages)-1] }

func TestStoppedAgentSleepsUntilEverythingIsSettled(t *testing.T) {
	t.Parallel()
	b, first, second := drafts(t)
	for _, id := range []domain.ProposalID{first, second} {
		require.Nil(t, b.task(domain.StepModel))
		b.approve(id)
		b.report(b.claim(), nil)
	}
	assert.Equal(t, domain.MessageOutcome, b.lastMessage().Role)
	b.turn("")
	assert.Equal(t, "completed", b.standing())
	assert.Equal(t, "Two drafts wait for you.", b.run.Answer, "an empty last reply keeps the one before")
}

func TestStoppedAgentIsWokenByASurprise(t *testing.T) {
	t.Parallel()
	for told, surprise := range map[string]func(*bench, domain.ProposalID){
		"too curt": func(b *bench, id domain.ProposalID) { require.NoError(t, b.reject(owner, id)) },
		`"failed"`: func(b *bench, id domain.ProposalID) {
			b.approve(id)
			b.report(b.claim(), fault(domain.CodeRefused))
		},
		"edited_to": func(b *bench, id domain.ProposalID) {
			edited, err := b.edit(owner, id, "Paid in full.")
			require.NoError(t, err)
			b.approve(edited)
			b.report(b.claim(), nil)
		},
		`"unknown"`: func(b *bench, id domain.ProposalID) {
			b.approve(id)
			b.report(b.claim(), fault(domain.CodeOutcomeUnknown))
			for range 4 {
				require.Nil(t, b.task(domain.StepModel), "proof may still come")
				b.lookInVain()
			}
		},
	} {
		b, first, _ := drafts(t)
		surprise(b, first)
		assert.Contains(t, b.lastMessage().Text, told)
		b.turn("Noted.")
		assert.Equal(t, "approval", b.standing(), told)
	}
}

func TestQuestionHoldsTheAgent(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.turn("", askCall)
	require.NoError(t, b.serve(b.acquire(domain.StepTool)))
	require.Equal(t, "question", b.standing())
	id := b.questions[0].ID
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(b.answer(owner, id, " ")))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.answer(agentToken, id, "March.")))

	require.NoError(t, b.answer(owner, id, "March."))
	require.NoError(t, b.answer(owner, id, "March."))
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.answer(owner, id, "April.")))
	assert.Contains(t, b.lastMessage().Text, "March.")
	assert.NotNil(t, b.task(domain.StepModel))
}

func TestUnusableTurnIsChargedAndAddsNothing(t *testing.T) {
	t.Parallel()
	b := agent(t)
	lease := b.acquire(domain.StepModel)
	b.must(func(s *runstate.RunState) error {
		return s.TakeTurn(lease, runstate.Turn{Calls: []runstate.TurnCall{sendCall}, Charge: domain.Amount{Tokens: 7}, Fault: fault(domain.CodeRefused)})
	})
	assert.Equal(t, "step_failed", b.standing())
	assert.Equal(t, 7, b.run.Usage.Tokens)
	assert.Empty(t, b.calls)
}

func TestFloodOfCallsIsBounded(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.turn("", slices.Repeat([]runstate.TurnCall{readCall}, runstate.MaxOpenCalls+1)...)
	assert.Len(t, b.due.Tasks, 8)
	assert.Equal(t, domain.CallRunning, b.calls[runstate.MaxOpenCalls-1].Status)
	assert.Equal(t, domain.CallDenied, b.calls[runstate.MaxOpenCalls].Status)
}

func TestLastReplyDuringAPauseCompletesTheRunOnlyAtResume(t *testing.T) {
	t.Parallel()
	b := agent(t)
	lease := b.acquire(domain.StepModel)
	require.NoError(t, b.pause())
	b.must(func(s *runstate.RunState) error { return s.TakeTurn(lease, runstate.Turn{Text: "Nothing to do."}) })
	assert.Equal(t, domain.RunPaused, b.run.Status)
	require.NoError(t, b.resume(owner, domain.Budget{}))
	assert.Equal(t, domain.RunCompleted, b.run.Status)
}
