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
	b := newBench(t, domain.DriverExternal, domain.Budget{Steps: 1})
	id := b.propose()
	assert.Equal(t, domain.CodeBudgetExhausted, domain.CodeOf(b.submit(readCall)))
	require.Equal(t, "budget_exhausted", b.standing())

	b.approve(id)
	b.report(b.claim(), nil)
	assert.Equal(t, domain.CallDone, b.callOf(id).Status)

	assert.Equal(t, domain.CodeBudgetExhausted, domain.CodeOf(b.resume(owner, domain.Budget{})))
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(b.resume(owner, domain.Budget{Steps: 2, Tokens: 1})))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.resume(agentToken, domain.Budget{Steps: 2})))
	require.NoError(t, b.resume(owner, domain.Budget{Steps: 2}))
	assert.NoError(t, b.submit(readCall))
}

func TestSpentTokensPauseTheAgentWithItsCallsKept(t *testing.T) {
	t.Parallel()
	b := newBench(t, domain.DriverAgent, domain.Budget{Tokens: 10})
	b.turn("", readCall)
	require.Equal(t, "budget_exhausted", b.standing())
	require.Empty(t, b.due.Tasks)
	require.NoError(t, b.resume(owner, domain.Budget{Tokens: 11}))
	require.NoError(t, b.serve(b.acquire(domain.StepTool)))
	b.turn("Done.")
	assert.Equal(t, "completed", b.standing(), "a last answer needs no further budget")
}

func TestApprovalGivenDuringAPauseIsActedOnAtResume(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.propose()
	require.NoError(t, b.pause())
	b.approve(id)
	assert.Empty(t, b.due.Tasks)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.submit(readCall)))
	require.NoError(t, b.resume(owner, domain.Budget{}))
	assert.NotNil(t, b.task(domain.StepRelay))
}

func TestSupersededRunCannotResume(t *testing.T) {
	t.Parallel()
	b := external(t)
	require.NoError(t, b.submit(askCall))
	require.NoError(t, b.serve(b.acquire(domain.StepTool)))
	b.LatestRevision++
	require.NoError(t, b.pause())
	assert.Equal(t, "revision_superseded", b.standing())
	assert.Equal(t, domain.QuestionVoid, b.questions[0].Status)
	assert.ErrorContains(t, b.resume(owner, domain.Budget{}), "start a new run on revision 2")
}

func TestFinishWaitsForOpenCallsAndEndsAreFinal(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.propose()
	assert.ErrorContains(t, b.finish(), "is still pending")
	b.wait(b.due.WakeAt().Sub(b.Now))
	require.Equal(t, domain.ProposalExpired, b.proposal(id).Status)
	require.NoError(t, b.finish())
	require.NoError(t, b.finish())

	for _, err := range []error{b.cancel(), b.pause(), b.resume(owner, domain.Budget{}), b.submit(readCall), agent(t).finish()} {
		assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
	}
	b.wait(domain.MaxDuration)
	assert.Equal(t, "completed", b.standing())
}

func TestProposalExpiresByTheDeadlineAtTheLatest(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.wait(7*domain.Day - time.Minute)
	assert.Equal(t, b.run.Deadline, b.proposal(b.propose()).ExpiresAt)
	b.wait(time.Minute)
	assert.Equal(t, "expired", b.standing())
}
