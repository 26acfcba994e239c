package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
)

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
	b.Policy.Tenant, err = policy.NormalTenantRules(domain.PolicyRequest{Assurance: domain.Rules{Approvals: rules}}, offer.Tools)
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

func TestRuleThatNobodyCouldMeetIsRefused(t *testing.T) {
	for _, rule := range []domain.ApprovalRule{roles(2, domain.RoleOwner), roles(1, domain.RoleViewer), roles(-1), {Classes: []domain.ToolClass{domain.ClassReadOnly}}} {
		_, err := policy.NormalRules(domain.Rules{Approvals: []domain.ApprovalRule{rule}}, nil)
		assert.ErrorContains(t, err, "assurance.approvals[0]")
	}
}
