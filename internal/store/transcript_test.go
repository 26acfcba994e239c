package store_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestLargeResultIsStoredOnceAndReadsBackEverywhere(t *testing.T) {
	each(t, func(t *testing.T, first *storetest.Fixture) {
		f := first.Start(first.Caller, domain.RunRequest{Driver: domain.DriverAgent})
		read := runstate.TurnCall{Kind: domain.StepTool, AsWritten: json.RawMessage("{}"), CallRequest: domain.CallRequest{Tool: domain.ToolMailRead, Arguments: json.RawMessage("{}")}}
		turn := f.Acquire(domain.StepModel)
		f.Change(func(tx *store.RunTx) error {
			return tx.TakeTurn(turn.Lease, runstate.Turn{Calls: []runstate.TurnCall{read}})
		})
		// It is not in canonical form, which the event and the message are.
		result := `{"z":"<\u00e9>` + strings.Repeat("haystack", 100) + `","a":1.50}`
		work := f.Acquire(domain.StepTool)
		f.Change(func(tx *store.RunTx) error { return tx.CompleteCall(work.Lease, json.RawMessage(result)) })

		call := f.Call(work.Call.ID)
		assert.Equal(t, result, string(call.Result))
		assert.Equal(t, storetest.Must(call.ForDriver())(t), storetest.Must(f.Store.Transcript(t.Context(), f.RunID, 2))(t)[0].Text)
		holders := 0
		for _, event := range f.Ledger() {
			if strings.Contains(string(event.Content), "haystack") {
				holders++
				assert.Equal(t, event.ContentHash, domain.ContentHash(event.Salt, event.Content))
			}
		}
		assert.Equal(t, 1, holders)

		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE calls SET result = '0'"))
		assert.NotContains(t, string(storetest.Must(json.Marshal(f.Ledger()))(t)), "haystack", "the ledger has a copy")
		assert.NotContains(t, storetest.Must(f.Store.Transcript(t.Context(), f.RunID, 2))(t)[0].Text, "haystack", "the transcript has a copy")
	})
}
