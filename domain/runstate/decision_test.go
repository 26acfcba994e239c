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
	h := external(t)
	other, id := h.propose(), h.propose()
	assert.Equal(t, domain.CodeDigestMismatch, domain.CodeOf(h.approveAs(owner, id, h.proposal(other).Digest)))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.approveAs(agentToken, id, h.proposal(id).Digest)))

	h.approve(h.approve(id))
	h.report(h.claim(), fault(domain.CodeRefused))
	events := len(h.events)
	h.approve(id)
	assert.Len(t, h.events, events)
	assert.Empty(t, h.due.Tasks)
}

func TestRejectionReachesTheDriverAndIsFinal(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.propose()
	require.NoError(t, h.reject(owner, id))
	require.NoError(t, h.reject(owner, id))
	assert.Equal(t, domain.CallDenied, h.callOf(id).Status)
	assert.ErrorContains(t, h.callOf(id).Error, "too curt")
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.approveAs(owner, id, h.proposal(id).Digest)))
}

func TestEditIsANewProposalThatNeedsItsOwnApproval(t *testing.T) {
	t.Parallel()
	h := external(t)
	old := h.approve(h.propose())
	_, err := h.edit(owner, old, failingBody)
	require.Equal(t, domain.CodeVerdictFailed, domain.CodeOf(err))

	h.wait(time.Hour)
	edited, err := h.edit(owner, old, "Paid in full.")
	require.NoError(t, err)
	assert.Empty(t, h.due.Tasks)
	assert.Equal(t, edited, h.callOf(old).ProposalID)
	assert.Equal(t, h.proposal(old).ExpiresAt, h.proposal(edited).ExpiresAt)
	assert.ErrorContains(t, h.approveAs(owner, old, h.proposal(old).Digest), "superseded by its edit "+string(edited))
	assert.Equal(t, domain.CodeDigestMismatch, domain.CodeOf(h.approveAs(owner, edited, h.proposal(old).Digest)))

	h.approve(edited)
	h.report(h.claim(), nil)
	assert.Contains(t, string(h.callOf(edited).EditedTo), "Paid in full.")
}

func TestOnlyAnUnknownOutcomeIsSettled(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	lease := h.claim()
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.settle(owner, id, domain.ProposalFailed)))
	h.report(lease, fault(domain.CodeOutcomeUnknown))
	assert.Equal(t, domain.CodeInvalid, domain.CodeOf(h.settle(owner, id, domain.ProposalApproved)))
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.settle(agentToken, id, domain.ProposalFailed)))

	require.NoError(t, h.settle(owner, id, domain.ProposalFailed))
	require.NoError(t, h.settle(owner, id, domain.ProposalFailed))
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.settle(owner, id, domain.ProposalExecuted)))
	assert.Equal(t, domain.CallFailed, h.callOf(id).Status)
}

var (
	bo  = domain.Actor{Kind: domain.ActorApprover, PersonID: "per_bo", Name: "bo"}
	cy  = domain.Actor{Kind: domain.ActorAdmin, PersonID: "per_cy", Name: "cy"}
	dee = domain.Actor{Kind: domain.ActorViewer, PersonID: "per_dee", Name: "dee"}
)

func roles(count int, wanted ...domain.Role) domain.ApprovalRule {
	return domain.ApprovalRule{Approvers: domain.Approvers{Roles: wanted, Count: count}}
}

func under(t *testing.T, rules ...domain.ApprovalRule) *harness {
	h := external(t)
	var err error
	h.Policy.Tenant, err = policy.NormalTenantRules(domain.PolicyRequest{Assurance: domain.Rules{Approvals: rules}}, []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend})
	require.NoError(t, err)
	return h
}

func (h *harness) yes(by domain.Actor, id domain.ProposalID) error {
	return h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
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
			h := under(t, tc.rules...)
			id := h.propose()
			for _, by := range tc.refused {
				assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.yes(by, id)), by.Name)
			}
			for _, by := range tc.approve {
				require.Equal(t, domain.ProposalPending, h.proposal(id).Status, "before %s", by.Name)
				require.NoError(t, h.yes(by, id))
			}
			require.Equal(t, domain.ProposalApproved, h.proposal(id).Status)
			assert.True(t, h.claims(id))
		})
	}
}

func (h *harness) claims(id domain.ProposalID) (claimed bool) {
	lease := h.acquire(domain.StepRelay)
	h.must(func(s *runstate.RunState) (err error) {
		claimed, err = s.Claim(lease, h.proposal(id).Terms, "")
		return err
	})
	return claimed
}

func TestClaimCountsTheApprovalsAgain(t *testing.T) {
	h := under(t, roles(2))
	id := h.propose()
	require.NoError(t, h.yes(owner, id))
	require.NoError(t, h.yes(bo, id))
	h.proposal(id).Approvals = h.proposal(id).Approvals[1:]
	assert.False(t, h.claims(id))
}

func TestNoGrantStandsInForASecondPerson(t *testing.T) {
	for rule, grantable := range map[*domain.ApprovalRule]bool{new(roles(1)): true, new(roles(2)): false, new(roles(1, domain.RoleApprover)): false} {
		h := under(t, *rule)
		assert.Equal(t, grantable, h.proposal(h.propose()).Ungrantable() == "", rule)
	}
}

func TestApprovalEndsWithTheRoleInWhichItWasGiven(t *testing.T) {
	for role, want := range map[domain.Role]domain.ProposalStatus{domain.RoleAdmin: domain.ProposalPending, domain.RoleOwner: domain.ProposalVoid, domain.RoleViewer: domain.ProposalVoid} {
		h := under(t, roles(2))
		id := h.propose()
		require.NoError(t, h.yes(bo, id))
		h.do(func(s *runstate.RunState) {
			s.VoidApprovalsBy(cy, domain.Person{ID: bo.PersonID, Name: bo.Name, Role: role})
		})
		assert.Equal(t, want, h.proposal(id).Status, role)
	}
}

func TestApprovedMailIsVoidOnceItsOwnerMayNotSend(t *testing.T) {
	h := external(t)
	id := h.propose()
	require.NoError(t, h.yes(owner, id))
	h.SendBarred = true
	h.review()
	assert.Equal(t, domain.ProposalVoid, h.proposal(id).Status)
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
	h := external(t)
	h.run.Contract.ProposesAgain = "prp_earlier"
	h.grant(grantRequest(toAda))
	assert.Equal(t, domain.ProposalPending, h.proposal(h.propose()).Status)
}
