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

func TestSQLAgreesWithTheDomainOnWhomAProposalAwaits(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, tenant := t.Context(), f.Caller.Owner.TenantID
		people := []domain.Caller{f.Caller}
		for _, role := range domain.Roles {
			people = append(people, f.NewPerson(tenant, "one-"+string(role), role))
		}
		agree := func(of *storetest.Fixture, id domain.ProposalID) (awaited []domain.Caller) {
			proposal := of.Proposal(id)
			for _, person := range people {
				awaits := proposal.Awaits(person.ActorFor(proposal.Owner))
				listed := storetest.Must(f.Store.Proposals(ctx, person, domain.ProposalFilter{RunID: of.RunID, AwaitsMe: true}, domain.PageRequest{}))(t)
				inbox := storetest.Must(f.Store.Inbox(ctx, person.Person, domain.InboxQuery{Root: of.RunID, Roots: 1, Each: 1}))(t)
				assert.Equal(t, []bool{awaits, awaits}, []bool{len(listed.Items) > 0, len(inbox) > 0}, "%s, of %s", person.Person.Name, proposal.Lacking())
				if awaits {
					awaited = append(awaited, person)
				}
			}
			return awaited
		}
		for _, quorum := range []domain.Quorum{
			nil,
			{{Roles: []domain.Role{domain.RoleOwner, domain.RoleApprover}, Count: 2}},
			{{Roles: []domain.Role{domain.RoleAdmin}, Count: 1}, {Roles: []domain.Role{domain.RoleOwner}, Count: 1}},
			{{Roles: []domain.Role{domain.RoleApprover}, Count: 2}},
			{{People: []string{"one-owner", "one-approver", "one-viewer", "one-admin"}, Count: 2}},
		} {
			for _, owner := range slices.DeleteFunc(slices.Clone(people[1:]), func(c domain.Caller) bool { return !c.Person.HasOwnWork() }) {
				run := f.Start(owner, storetest.External)
				id := run.ProposeTo(quorum)
				for awaited := agree(run, id); len(awaited) > 0; awaited = agree(run, id) {
					run.Change(func(tx *store.RunTx) error {
						return tx.Approve(awaited[0].ActorFor(owner.Owner), f.Load(tx, id), domain.ApproveRequest{Digest: f.Load(tx, id).Digest})
					})
				}
				assert.Equal(t, domain.ProposalApproved, run.Proposal(id).Status, "%s", quorum)
			}
		}
	})
}

func TestAnyChangeToARunMarksAllOfItsStrandedProposals(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, domain.RunRequest{Driver: domain.DriverExternal})
		quorum := domain.Quorum{{Roles: []domain.Role{domain.RoleApprover}, Count: 1}}
		ids := []domain.ProposalID{f.ProposeTo(quorum), f.ProposeTo(quorum), f.ProposeTo(quorum)}
		require.True(t, f.Proposal(ids[2]).Stranded)

		f.NewPerson(f.Caller.Owner.TenantID, "ada", domain.RoleApprover)
		f.Due()

		for _, id := range ids {
			assert.False(t, f.Proposal(id).Stranded)
		}
	})
}
