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
func drafts(t *testing.T) (h *harness, first, second domain.ProposalID) {
	t.Helper()
	h = agent(t)
	h.turn("", sendCall, sendCall)
	first, second = h.propose(), h.propose()
	h.turn("Two drafts wait for you.")
	require.Equal(t, "approval", h.reasonOrStatus())
	return h, first, second
}

func (h *harness) lastMessage() domain.Message { return h.messages[len(h.messages)-1] }

func TestStoppedAgentSleepsUntilEverythingIsSettled(t *testing.T) {
	t.Parallel()
	h, first, second := drafts(t)
	for _, id := range []domain.ProposalID{first, second} {
		require.Nil(t, h.task(domain.StepModel))
		h.approve(id)
		h.report(h.claim(), nil)
	}
	assert.Equal(t, domain.MessageOutcome, h.lastMessage().Role)
	h.turn("")
	assert.Equal(t, "completed", h.reasonOrStatus())
	assert.Equal(t, "Two drafts wait for you.", h.run.Answer, "an empty last reply keeps the one before")
}

func TestStoppedAgentIsWokenByASurprise(t *testing.T) {
	t.Parallel()
	for told, surprise := range map[string]func(*harness, domain.ProposalID){
		"too curt": func(h *harness, id domain.ProposalID) { require.NoError(t, h.reject(owner, id)) },
		`"failed"`: func(h *harness, id domain.ProposalID) {
			h.approve(id)
			h.report(h.claim(), fault(domain.CodeRefused))
		},
		"edited_to": func(h *harness, id domain.ProposalID) {
			edited, err := h.edit(owner, id, "Paid in full.")
			require.NoError(t, err)
			h.approve(edited)
			h.report(h.claim(), nil)
		},
		`"unknown"`: func(h *harness, id domain.ProposalID) {
			h.approve(id)
			h.report(h.claim(), fault(domain.CodeOutcomeUnknown))
			for range 4 {
				require.Nil(t, h.task(domain.StepModel), "proof may still come")
				h.lookInVain()
			}
		},
	} {
		h, first, _ := drafts(t)
		surprise(h, first)
		assert.Contains(t, h.lastMessage().Text, told)
		h.turn("Noted.")
		assert.Equal(t, "approval", h.reasonOrStatus(), told)
	}
}

func TestQuestionHoldsTheAgent(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.turn("", askCall)
	require.NoError(t, h.serve(h.acquire(domain.StepTool)))
	require.Equal(t, "question", h.reasonOrStatus())
	id := h.questions[0].ID
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(h.answer(owner, id, " ")))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.answer(agentToken, id, "March.")))

	require.NoError(t, h.answer(owner, id, "March."))
	require.NoError(t, h.answer(owner, id, "March."))
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.answer(owner, id, "April.")))
	assert.Contains(t, h.lastMessage().Text, "March.")
	assert.NotNil(t, h.task(domain.StepModel))
}

func TestUnusableTurnIsChargedAndAddsNothing(t *testing.T) {
	t.Parallel()
	h := agent(t)
	lease := h.acquire(domain.StepModel)
	h.must(func(s *runstate.RunState) error {
		return s.TakeTurn(lease, runstate.Turn{Calls: []runstate.TurnCall{sendCall}, Charge: domain.Amount{Tokens: 7}, Fault: fault(domain.CodeRefused)})
	})
	assert.Equal(t, "step_failed", h.reasonOrStatus())
	assert.Equal(t, 7, h.run.Usage.Tokens)
	assert.Empty(t, h.calls)
}

func TestFloodOfCallsIsBounded(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.turn("", slices.Repeat([]runstate.TurnCall{readCall}, runstate.MaxOpenCalls+1)...)
	assert.Len(t, h.due.Tasks, 8)
	assert.Equal(t, domain.CallRunning, h.calls[runstate.MaxOpenCalls-1].Status)
	assert.Equal(t, domain.CallDenied, h.calls[runstate.MaxOpenCalls].Status)
}

func TestLastReplyDuringAPauseCompletesTheRunOnlyAtResume(t *testing.T) {
	t.Parallel()
	h := agent(t)
	lease := h.acquire(domain.StepModel)
	require.NoError(t, h.pause())
	h.must(func(s *runstate.RunState) error { return s.TakeTurn(lease, runstate.Turn{Text: "Nothing to do."}) })
	assert.Equal(t, domain.RunPaused, h.run.Status)
	require.NoError(t, h.resume(owner, domain.Budget{}))
	assert.Equal(t, domain.RunCompleted, h.run.Status)
}
