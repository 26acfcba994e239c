package store_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestSecretIsKeptOnlyAsAHashAndEndsWithItsToken(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		caller, secret := f.NewCaller(f.Caller.Owner, domain.TokenAgent)
		hash := string(domain.DigestOf([]byte(secret)))
		assert.Equal(t, domain.CodeNotFound, refusal(f.Store.Caller(t.Context(), hash)))
		assert.ErrorContains(t, f.Place.Exec(t.Context(), "UPDATE tokens SET secret_hash = '"+hash+"' WHERE role = 'personal'"), "secret",
			"the agent's row holds this hash")

		revokeAs := func(owner domain.Owner) domain.Code {
			require.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error { return tx.RevokeToken(t.Context(), domain.Operator, owner, caller.ID) }))
			return refusal(f.Store.Caller(t.Context(), secret))
		}
		assert.Empty(t, revokeAs(domain.Owner{TenantID: caller.Owner.TenantID, PersonID: "per_other"}))
		assert.Equal(t, domain.CodeNotFound, revokeAs(caller.Owner))
	})
}

// strangers returns another owner in the fixture's tenant, and an admin of another tenant.
func strangers(f *storetest.Fixture) (colleague, outsider domain.Caller) {
	return f.NewPerson(f.Caller.Owner.TenantID, "bo", domain.RoleOwner), f.NewPerson(f.NewTenant("other"), "cy", domain.RoleAdmin)
}

func TestRecordsAreInvisibleToAnyoneButTheirOwnerAndTheirMaker(t *testing.T) {
	each(t, func(t *testing.T, first *storetest.Fixture) {
		ctx, all := t.Context(), domain.PageRequest{}
		colleague, outsider := strangers(first)
		maker, _ := first.NewCaller(first.Caller.Owner, domain.TokenAgent)
		otherAgent, _ := first.NewCaller(first.Caller.Owner, domain.TokenAgent)
		f := first.Start(maker, storetest.External)
		proposal, asking := f.Propose(), f.Submit(domain.StepTool, domain.ToolAskOwner, `{}`)
		work := f.Acquire(domain.StepTool)
		f.Change(func(tx *store.RunTx) error { return tx.Ask(work.Lease, domain.Ask{Question: "Which?"}) })

		for name, tc := range map[string]struct {
			caller domain.Caller
			sees   bool
		}{"owner": {first.Caller, true}, "maker": {maker, true}, "other agent": {otherAgent, false}, "colleague": {colleague, false}, "outsider": {outsider, false}} {
			seen := []bool{
				len(storetest.Must(f.Store.Runs(ctx, tc.caller, domain.RunFilter{}, all))(t).Items) > 0,
				len(storetest.Must(f.Store.WorkItems(ctx, tc.caller, domain.WorkItemFilter{}, all))(t).Items) > 0,
				len(storetest.Must(f.Store.Proposals(ctx, tc.caller, domain.ProposalFilter{RunID: f.RunID}, all))(t).Items) > 0,
				len(storetest.Must(f.Store.Questions(ctx, tc.caller, domain.QuestionFilter{}, all))(t).Items) > 0,
				refusal(f.Store.Proposal(ctx, tc.caller, proposal)) != domain.CodeNotFound,
				refusal(f.Store.Question(ctx, tc.caller, f.Call(asking).QuestionID)) != domain.CodeNotFound,
				domain.CodeOf(f.Store.Update(ctx, func(tx *store.Tx) error {
					_, err := tx.LockWorkItem(ctx, tc.caller, f.Item.ID)
					return err
				})) != domain.CodeNotFound,
			}
			assert.Equal(t, slices.Repeat([]bool{tc.sees}, len(seen)), seen, name)
		}
		assert.Equal(t, domain.CodeNotFound, refusal(f.Store.Token(ctx, colleague.Owner, maker.ID)))
		assert.Len(t, storetest.Must(f.Store.Tokens(ctx, colleague.Owner, all))(t).Items, 1)
	})
}
