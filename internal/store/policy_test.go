package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store/storetest"
)

func TestOnlyOtherRulesOfTheSameTenantVoidProposals(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id := f.Approve(f.Propose())
		_, outsider := strangers(t, f)
		for limit := 1; limit <= 2; limit++ {
			assert.Equal(t, limit, storetest.Must(f.Store.SetPolicy(t.Context(), outsider.Owner, domain.Rules{MaxRecipients: limit}))(t).Version)
		}
		assert.Equal(t, 1, f.SetRules(domain.Rules{MaxRecipients: domain.DefaultMaxRecipients, Custom: []domain.Rule{}}).Version)
		f.Due()
		assert.Equal(t, domain.ProposalApproved, f.Proposal(id).Status)

		together(t, func() error {
			policy, err := f.Store.SetPolicy(t.Context(), f.Caller.Owner, domain.Rules{MaxRecipients: 3})
			assert.Equal(t, 2, policy.Version)
			return err
		})
		assert.Equal(t, domain.ProposalVoid, f.Proposal(id).Status)
		assert.Equal(t, []domain.RunID{f.RunID}, storetest.Must(f.Store.RunsToWake(t.Context(), 0))(t))
		assert.Equal(t, 3, f.SetRules(domain.Rules{}).Version, "going back is a new version")
	})
}
