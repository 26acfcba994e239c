package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// FuzzCursorAndSearch holds that a caller's cursor is refused by name or gives rows of the list, and that no words break a search.
func FuzzCursorAndSearch(f *testing.F) {
	run := storetest.NewFixture(f, storetest.SQLite, storetest.External)
	run.Propose()
	tea := run.Remember(domain.MemoryUser, "Oolong tea, 烏龍茶")
	ledger, all := run.Ledger(), []domain.Run{run.Run()}
	for _, seed := range []string{"1.x", "9223372036854775807.a", "-1", "+2", `"tea" OR * NEAR(a:b) ^-'`, "烏龍"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if domain.CheckLine("", text) != nil {
			return
		}
		page := domain.PageRequest{Cursor: text}
		if events, err := run.Store.Events(t.Context(), run.RunID, page); err != nil {
			require.Equal(t, store.BadCursor(), err)
		} else {
			require.ElementsMatch(t, ledger[len(ledger)-len(events.Items):], events.Items)
		}
		if runs, err := run.Store.Runs(t.Context(), run.Caller, domain.RunFilter{}, page); err != nil {
			require.Equal(t, store.BadCursor(), err)
		} else {
			require.Subset(t, all, runs.Items)
		}
		found, err := run.Store.Memories(t.Context(), run.Caller.Owner, domain.MemoryFilter{Search: "oolong " + text}, domain.PageRequest{})
		require.NoError(t, err)
		require.Len(t, found.Items, 1)
		require.Equal(t, tea.ID, found.Items[0].ID)
	})
}
