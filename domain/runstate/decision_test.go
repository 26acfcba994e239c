package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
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

var (
	bo  = domain.Actor{Kind: domain.ActorApprover, PersonID: "per_bo", Name: "bo"}
	cy  = domain.Actor{Kind: domain.ActorAdmin, PersonID: "per_cy", Name: "cy"}
	dee = domain.Actor{Kind: domain.ActorViewer, PersonID: "per_dee", Name: "dee"}
)

func roles(count int, wanted ...domain.Role) domain.ApprovalRule {
	return domain.ApprovalRule{Approvers: domain.Approvers{Roles: wanted, Count: count}}
}

func under(t *testing.T, rules ...domain.ApprovalRule) *bench {
	b := external(t)
	var err error
	b.Policy.Tenant, err = policy.NormalTenantRules(domain.PolicyRequest{Assurance: domain.Rules{Approvals: rules}}, []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend})
	require.NoError(t, err)
	return b
}

func (b *bench) yes(by domain.Actor, id domain.ProposalID) error {
	return b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Approve(by, p, domain.ApproveRequest{Digest: p.Digest})
	})
}

func TestProposalIsApprovedOnlyOnceItsQuorumIsMet(t *testing.T) {
	type people = []domain.Actor
	type rules = []domain.ApprovalRule
	named := domain.ApprovalRule{Approvers: domain.Approvers{People: []string{" Bo ", "dee"}}}
	financial := domain.ApprovalRule{Classes: []domain.ToolClass{domain.ClassFinancial}, Approvers: domain.Approvers{Count: 2}}
	for name, tc := range map[string]struct {
		rules rules
		// The refused are tried first. Of the rest, only the last completes the quorum.
		refused, approve people
	}{
		"no rule":                {nil, people{bo, cy, dee, agentToken}, people{owner}},
		"rule for another class": {rules{financial}, people{bo, cy}, people{owner}},
		"two people":             {rules{roles(2)}, people{dee, agentToken}, people{owner, owner, bo}},
		"two others":             {rules{roles(2, domain.RoleApprover)}, people{owner}, people{bo, bo, cy}},
		"an admin":               {rules{roles(1, domain.RoleAdmin)}, people{owner, bo}, people{cy}},
		"by name":                {rules{named}, people{owner, cy, dee}, people{bo}},
		"owner and another":      {rules{roles(1, domain.RoleOwner), roles(1, domain.RoleApprover)}, nil, people{bo, cy, owner}},
	} {
		t.Run(name, func(t *testing.T) {
			b := under(t, tc.rules...)
			id := b.propose()
			for _, by := range tc.refused {
				assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.yes(by, id)), by.Name)
			}
			for _, by := range tc.approve {
				require.Equal(t, domain.ProposalPending, b.proposal(id).Status, "before %s", by.Name)
				require.NoError(t, b.yes(by, id))
			}
			require.Equal(t, domain.ProposalApproved, b.proposal(id).Status)
			assert.True(t, b.claims(id))
		})
	}
}

func (b *bench) claims(id domain.ProposalID) (claimed bool) {
	lease := b.acquire(domain.StepRelay)
	b.must(func(s *runstate.RunState) (err error) {
		claimed, err = s.Claim(lease, b.proposal(id).Terms, "")
		return err
	})
	return claimed
}

func TestClaimCountsTheApprovalsAgain(t *testing.T) {
	b := under(t, roles(2))
	id := b.propose()
	require.NoError(t, b.yes(owner, id))
	require.NoError(t, b.yes(bo, id))
	b.proposal(id).Approvals = b.proposal(id).Approvals[1:]
	assert.False(t, b.claims(id))
}

func TestNoGrantStandsInForASecondPerson(t *testing.T) {
	for rule, grantable := range map[*domain.ApprovalRule]bool{new(roles(1)): true, new(roles(2)): false, new(roles(1, domain.RoleApprover)): false} {
		b := under(t, *rule)
		assert.Equal(t, grantable, b.proposal(b.propose()).Ungrantable() == "", rule)
	}
}

func TestApprovalEndsWithTheRoleInWhichItWasGiven(t *testing.T) {
	for role, want := range map[domain.Role]domain.ProposalStatus{domain.RoleAdmin: domain.ProposalPending, domain.RoleOwner: domain.ProposalVoid, domain.RoleViewer: domain.ProposalVoid} {
		b := under(t, roles(2))
		id := b.propose()
		require.NoError(t, b.yes(bo, id))
		b.do(func(s *runstate.RunState) {
			s.VoidApprovalsBy(cy, domain.Person{ID: bo.PersonID, Name: bo.Name, Role: role})
		})
		assert.Equal(t, want, b.proposal(id).Status, role)
	}
}

func TestApprovedMailIsVoidOnceItsOwnerMayNotSend(t *testing.T) {
	b := external(t)
	id := b.propose()
	require.NoError(t, b.yes(owner, id))
	b.SendBarred = true
	b.review()
	assert.Equal(t, domain.ProposalVoid, b.proposal(id).Status)
}

func TestOnlyWhatWasApprovedAndDidNotHappenIsProposedAgain(t *testing.T) {
	t.Parallel()
	yes := &domain.Decision{Outcome: domain.ProposalApproved}
	for _, status := range []domain.ProposalStatus{domain.ProposalPending, domain.ProposalApproved, domain.ProposalExecuting, domain.ProposalExecuted,
		domain.ProposalFailed, domain.ProposalUnknown, domain.ProposalRejected, domain.ProposalExpired, domain.ProposalSuperseded, domain.ProposalVoid} {
		err := (&domain.Proposal{Status: status, Decision: yes}).RequireNotDone()
		assert.Equal(t, status == domain.ProposalFailed || status == domain.ProposalExpired, err == nil, status)
	}
	assert.Error(t, (&domain.Proposal{Status: domain.ProposalExpired}).RequireNotDone())

	callers := &domain.Proposal{Status: domain.ProposalFailed, Decision: yes}
	callers.Executor = domain.ExecutorCaller
	assert.ErrorContains(t, callers.RequireNotDone(), "must call it again")
}

func TestNoGrantCoversWhatIsProposedAgain(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.run.Contract.ProposesAgain = "prp_earlier"
	b.grant(grantRequest(toAda))
	assert.Equal(t, domain.ProposalPending, b.proposal(b.propose()).Status)
}
