package store_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store/storetest"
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
