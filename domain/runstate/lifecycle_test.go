package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestSpentBudgetStopsCallsButNotAnApprovedAction(t *testing.T) {
	t.Parallel()
	h := newHarness(t, domain.DriverExternal, domain.Budget{Steps: 1})
	id := h.propose()
	assert.Equal(t, domain.CodeBudgetExhausted, domain.CodeOf(h.submit(readCall)))
	require.Equal(t, "budget_exhausted", h.reasonOrStatus())

	h.approve(id)
	h.report(h.claim(), nil)
	assert.Equal(t, domain.CallDone, h.callOf(id).Status)

	assert.Equal(t, domain.CodeBudgetExhausted, domain.CodeOf(h.resume(owner, domain.Budget{})))
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(h.resume(owner, domain.Budget{Steps: 2, Tokens: 1})))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.resume(agentToken, domain.Budget{Steps: 2})))
	require.NoError(t, h.resume(owner, domain.Budget{Steps: 2}))
	assert.NoError(t, h.submit(readCall))
}

func TestSpentTokensPauseTheAgentWithItsCallsKept(t *testing.T) {
	t.Parallel()
	h := newHarness(t, domain.DriverAgent, domain.Budget{Tokens: 10})
	h.turn("", readCall)
	require.Equal(t, "budget_exhausted", h.reasonOrStatus())
	require.Empty(t, h.due.Tasks)
	require.NoError(t, h.resume(owner, domain.Budget{Tokens: 11}))
	require.NoError(t, h.serve(h.acquire(domain.StepTool)))
	h.turn("Done.")
	assert.Equal(t, "completed", h.reasonOrStatus(), "a last answer needs no further budget")
}

func TestApprovalGivenDuringAPauseIsActedOnAtResume(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.propose()
	require.NoError(t, h.pause())
	h.approve(id)
	assert.Empty(t, h.due.Tasks)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.submit(readCall)))
	require.NoError(t, h.resume(owner, domain.Budget{}))
	assert.NotNil(t, h.task(domain.StepRelay))
}

func TestSupersededRunCannotResume(t *testing.T) {
	t.Parallel()
	h := external(t)
	require.NoError(t, h.submit(askCall))
	require.NoError(t, h.serve(h.acquire(domain.StepTool)))
	h.LatestRevision++
	require.NoError(t, h.pause())
	assert.Equal(t, "revision_superseded", h.reasonOrStatus())
	assert.Equal(t, domain.QuestionVoid, h.questions[0].Status)
	assert.ErrorContains(t, h.resume(owner, domain.Budget{}), "start a new run on revision 2")
}

func TestFinishWaitsForOpenCallsAndEndsAreFinal(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.propose()
	assert.ErrorContains(t, h.finish(), "is still pending")
	h.wait(h.due.WakeAt().Sub(h.Now))
	require.Equal(t, domain.ProposalExpired, h.proposal(id).Status)
	require.NoError(t, h.finish())
	require.NoError(t, h.finish())

	for _, err := range []error{h.cancel(), h.pause(), h.resume(owner, domain.Budget{}), h.submit(readCall), agent(t).finish()} {
		assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
	}
	h.wait(domain.MaxDuration)
	assert.Equal(t, "completed", h.reasonOrStatus())
}

func TestProposalExpiresByTheDeadlineAtTheLatest(t *testing.T) {
	t.Parallel()
	h := external(t)
	h.wait(7*domain.Day - time.Minute)
	assert.Equal(t, h.run.Deadline, h.proposal(h.propose()).ExpiresAt)
	h.wait(time.Minute)
	assert.Equal(t, "expired", h.reasonOrStatus())
}
