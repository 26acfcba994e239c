package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// The agent is never told of the erasure here, as a process that has missed the notification would not be.
func TestErasedTranscriptIsNotSentFromMemory(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		r := newRig(t, database, fakemodel.Calls(fakemodel.Call{Name: "document_read", Arguments: `{"name": "notes.txt"}`}))
		turn := func() string { return string(r.turn(t).Body) }
		turn()
		turn()
		require.Contains(t, turn(), "Paid.")

		require.NoError(t, r.Place.Exec(t.Context(), "DELETE FROM messages"))
		r.Change(func(tx *store.RunTx) error {
			tx.DropContext("run_earlier")
			return nil
		})
		assert.NotContains(t, turn(), "Paid.")
	})
}
