package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestWatcherHearsOfCommitsThatAddEvents(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	changed, stop := f.Store.Watch(f.RunID)
	f.Due()
	f.Start(f.Caller, storetest.External)
	require.Empty(t, changed)
	f.Pause()
	require.Len(t, changed, 1)

	<-changed
	stop()
	f.Cancel()
	assert.Empty(t, changed)
}

func TestWatcherHearsOfAnotherProcessOnPostgres(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.Postgres, storetest.External)
	other := f.Place.Open(t)
	changed, stop := other.Watch(f.RunID)
	defer stop()
	// One ring may come from the listener starting; the rest must be notifications.
	for range 3 {
		id := f.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		<-changed
		assert.Empty(t, refusal(other.Call(t.Context(), f.RunID, id)))
	}
}
