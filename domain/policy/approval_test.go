package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func roles(count int, wanted ...domain.Role) domain.ApprovalRule {
	return domain.ApprovalRule{Approvers: domain.Approvers{Roles: wanted, Count: count}}
}

func TestRuleThatNobodyCouldMeetIsRefused(t *testing.T) {
	for _, rule := range []domain.ApprovalRule{roles(2, domain.RoleOwner), roles(1, domain.RoleViewer), roles(-1), {Classes: []domain.ToolClass{domain.ClassReadOnly}}} {
		_, err := policy.NormalRules(domain.Rules{Approvals: []domain.ApprovalRule{rule}}, nil)
		assert.ErrorContains(t, err, "assurance.approvals[0]")
	}
}
