package store_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestFailureOfOldConsentLeavesNewConsentAlone(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, owner := t.Context(), f.Caller.Owner
		status := func() domain.ConnectionStatus { return storetest.Must(f.Store.Connections(ctx, owner))(t)[0].Status }
		assert.Empty(t, storetest.Must(f.Store.Connections(ctx, owner))(t))
		require.NoError(t, errors.Join(f.Store.Connect(ctx, f.Caller, "gmail", "owner@example.org", "old"), f.Store.Connect(ctx, f.Caller, "gmail", "owner@example.org", "new")))
		require.NoError(t, f.Store.BreakConnection(ctx, store.Connection{Owner: owner, Provider: "gmail", Sealed: "old"}))
		assert.Equal(t, domain.ConnectionConnected, status())
		require.NoError(t, f.Store.BreakConnection(ctx, store.Connection{Owner: owner, Provider: "gmail", Sealed: "new"}))
		assert.Equal(t, domain.ConnectionBroken, status())
	})
}

// No released fixture has a step that waits for a connection, so this puts the released column back and migrates it again.
func TestStepThatWaitedBeforeProvidersHadNamesWaitsForGmail(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		f.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		waiting := f.Task(domain.StepTool).Step
		require.NoError(t, f.Place.Exec(t.Context(), `DROP INDEX steps_needing_connection;
			ALTER TABLE steps DROP COLUMN needed_provider;
			ALTER TABLE steps ADD COLUMN needs_connection BOOLEAN NOT NULL DEFAULT TRUE;
			CREATE INDEX steps_needing_connection ON steps (owner_id) WHERE needs_connection;`))
		require.NoError(t, f.Place.Exec(t.Context(), string(storetest.Must(os.ReadFile("migrations/00006_connections.sql"))(t))))

		assert.Empty(t, f.Due().Tasks)
		require.NoError(t, f.Store.Connect(t.Context(), f.Caller, "gmail", "owner@example.org", "sealed"))
		assert.Equal(t, waiting, f.Task(domain.StepTool).Step)
	})
}
