package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func limitRecipients(t *testing.T, f *storetest.Fixture, admin domain.Caller, limit int) (domain.Policy, error) {
	return f.Store.ChangePolicy(t.Context(), admin, func(policy *domain.Policy) error {
		policy.Tenant.MaxRecipients = limit
		return nil
	})
}

func TestOnlyOtherRulesOfTheSameTenantVoidProposals(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id := f.Approve(f.Propose())
		_, outsider := strangers(f)
		for limit := 2; limit <= 3; limit++ {
			assert.Equal(t, limit, storetest.Must(limitRecipients(t, f, outsider, limit))(t).Version)
		}
		assert.Equal(t, 1, f.SetRules(domain.Rules{MaxRecipients: policy.DefaultMaxRecipients, Custom: []domain.Rule{}}).Version)
		f.Due()
		assert.Equal(t, domain.ProposalApproved, f.Proposal(id).Status)

		together(t, func() error {
			policy, err := limitRecipients(t, f, f.Caller, 3)
			assert.Equal(t, 2, policy.Version)
			return err
		})
		assert.Equal(t, domain.ProposalVoid, f.Proposal(id).Status)
		assert.Equal(t, []domain.RunID{f.RunID}, storetest.Must(f.Store.RunsToWake(t.Context(), 0))(t))
		assert.Equal(t, 3, storetest.Must(limitRecipients(t, f, f.Caller, 0))(t).Version, "going back is a new version")
	})
}
