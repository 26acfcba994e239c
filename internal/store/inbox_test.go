package store_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestOneRootCannotCrowdTheInbox(t *testing.T) {
	each(t, func(t *testing.T, crowd *storetest.Fixture) {
		for range 5 {
			crowd.Propose()
		}
		crowd.Pause()
		quiet := crowd.Start(crowd.Caller, storetest.External)
		quiet.Propose()
		listed := func(query domain.InboxQuery) (groups []string) {
			for _, group := range domain.GroupByRoot(storetest.Must(crowd.Store.Inbox(t.Context(), crowd.Caller.Person, query))(t)) {
				groups = append(groups, fmt.Sprintf("%s: %d of %d, %d to approve", group.Root, len(group.Items), group.Total, group.Approvals))
			}
			return groups
		}
		first, second := string(crowd.RunID)+": 3 of 6, 5 to approve", string(quiet.RunID)+": 1 of 1, 1 to approve"
		assert.Equal(t, []string{first, second}, listed(domain.InboxQuery{Roots: 2, Each: 2}))
		assert.Equal(t, []string{first}, listed(domain.InboxQuery{Roots: 1, Each: 2}))
		assert.Equal(t, []string{second}, listed(domain.InboxQuery{Skip: 1, Roots: 1, Each: 2}))
		assert.Equal(t, []string{second}, listed(domain.InboxQuery{Root: quiet.RunID, Roots: 2, Each: 2}))
	})
}

func TestUnknownOutcomePassesToTheAdminsWhenItsOwnerCannotSettleIt(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, tenant := t.Context(), f.Caller.Owner.TenantID
		approver, outsider := f.NewPerson(tenant, "ann", domain.RoleApprover), f.NewPerson(f.NewTenant("other"), "cy", domain.RoleAdmin)
		waiting := func(person domain.Person) (ids []domain.ProposalID) {
			for _, item := range storetest.Must(f.Store.Inbox(ctx, person, domain.InboxQuery{Roots: 5, Each: 5}))(t) {
				ids = append(ids, domain.ProposalID(item.ID))
			}
			assert.Len(t, ids, storetest.Must(f.Store.InboxCount(ctx, person))(t))
			return ids
		}
		var passed []domain.ProposalID
		for name, change := range departures {
			theirs := f.Start(f.NewPerson(tenant, name, domain.RoleOwner), storetest.External)
			id := theirs.Approve(theirs.Propose())
			theirs.Report(theirs.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "cut off"))
			assert.Equal(t, []domain.ProposalID{id}, waiting(theirs.Caller.Person))
			assert.ElementsMatch(t, passed, waiting(f.Caller.Person))

			gone := changePerson(t, f, theirs.Caller, change)
			passed = append(passed, id)
			assert.ElementsMatch(t, passed, waiting(f.Caller.Person))
			if !gone.Removed() {
				assert.Empty(t, waiting(gone))
			}
		}
		assert.Empty(t, waiting(approver.Person))
		assert.Empty(t, waiting(outsider.Person))
	})
}
