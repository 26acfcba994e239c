package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// inPages reads a list two at a time, which must give what one page does.
func inPages[T any](t *testing.T, list func(domain.PageRequest) (domain.Page[T], error)) []T {
	t.Helper()
	var items []T
	for request, more := (domain.PageRequest{Limit: 2}), true; more; {
		page := storetest.Must(list(request))(t)
		require.NotEmpty(t, page.Items)
		require.LessOrEqual(t, len(page.Items), 2)
		items, request.Cursor, more = append(items, page.Items...), page.NextCursor, page.NextCursor != ""
	}
	assert.Equal(t, storetest.Must(list(domain.PageRequest{}))(t).Items, items)
	assert.Equal(t, domain.CodeInvalid, refusal(list(domain.PageRequest{Cursor: "nonsense"})))
	return items
}

func TestPagesMissAndRepeatNothing(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		var newest *storetest.Fixture
		for range 4 {
			f.Propose()
			newest = f.Start(f.Caller, storetest.External)
		}
		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE proposals SET created_at = 1"))
		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE runs SET created_at = 1 WHERE id <> '"+string(newest.RunID)+"'"))
		f.Revise()

		runs := inPages(t, func(page domain.PageRequest) (domain.Page[domain.Run], error) {
			return f.Store.Runs(t.Context(), f.Caller, domain.RunFilter{}, page)
		})
		assert.Len(t, runs, 5)
		assert.Equal(t, newest.RunID, runs[0].ID)
		assert.Len(t, inPages(t, func(page domain.PageRequest) (domain.Page[domain.Proposal], error) {
			return f.Store.Proposals(t.Context(), f.Caller, domain.ProposalFilter{RunID: f.RunID, Status: domain.ProposalPending}, page)
		}), 4)
		assert.Len(t, inPages(t, func(page domain.PageRequest) (domain.Page[domain.WorkItem], error) {
			return f.Store.WorkItems(t.Context(), f.Caller, domain.WorkItemFilter{}, page)
		}), 5)
		assert.Equal(t, f.Ledger(), inPages(t, func(page domain.PageRequest) (domain.Page[domain.Event], error) {
			return f.Store.Events(t.Context(), f.RunID, page)
		}))
	})
}
