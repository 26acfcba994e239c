package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestApprovalQuotesTheDigestAndIsUsedOnce(t *testing.T) {
	t.Parallel()
	b := external(t)
	other, id := b.propose(), b.propose()
	assert.Equal(t, domain.CodeDigestMismatch, domain.CodeOf(b.approveAs(owner, id, b.proposal(other).Digest)))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.approveAs(agentToken, id, b.proposal(id).Digest)))

	b.approve(b.approve(id))
	b.report(b.claim(), fault(domain.CodeRefused))
	events := len(b.events)
	b.approve(id)
	assert.Len(t, b.events, events)
	assert.Empty(t, b.due.Tasks)
}

func TestRejectionReachesTheDriverAndIsFinal(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.propose()
	require.NoError(t, b.reject(owner, id))
	require.NoError(t, b.reject(owner, id))
	assert.Equal(t, domain.CallDenied, b.callOf(id).Status)
	assert.ErrorContains(t, b.callOf(id).Error, "too curt")
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.approveAs(owner, id, b.proposal(id).Digest)))
}

func TestEditIsANewProposalThatNeedsItsOwnApproval(t *testing.T) {
	t.Parallel()
	b := external(t)
	old := b.approve(b.propose())
	_, err := b.edit(owner, old, failingBody)
	require.Equal(t, domain.CodeVerdictFailed, domain.CodeOf(err))

	b.wait(time.Hour)
	edited, err := b.edit(owner, old, "Paid in full.")
	require.NoError(t, err)
	assert.Empty(t, b.due.Tasks)
	assert.Equal(t, edited, b.callOf(old).ProposalID)
	assert.Equal(t, b.proposal(old).ExpiresAt, b.proposal(edited).ExpiresAt)
	assert.ErrorContains(t, b.approveAs(owner, old, b.proposal(old).Digest), "superseded by its edit "+string(edited))
	assert.Equal(t, domain.CodeDigestMismatch, domain.CodeOf(b.approveAs(owner, edited, b.proposal(old).Digest)))

	b.approve(edited)
	b.report(b.claim(), nil)
	assert.Contains(t, string(b.callOf(edited).EditedTo), "Paid in full.")
}

func TestOnlyAnUnknownOutcomeIsSettled(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	lease := b.claim()
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.settle(owner, id, domain.ProposalFailed)))
	b.report(lease, fault(domain.CodeOutcomeUnknown))
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(b.settle(owner, id, domain.ProposalApproved)))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.settle(agentToken, id, domain.ProposalFailed)))

	require.NoError(t, b.settle(owner, id, domain.ProposalFailed))
	require.NoError(t, b.settle(owner, id, domain.ProposalFailed))
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.settle(owner, id, domain.ProposalExecuted)))
	assert.Equal(t, domain.CallFailed, b.callOf(id).Status)
}
