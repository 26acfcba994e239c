package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestPostgresThatIsAwayIsUnavailable(t *testing.T) {
	t.Parallel()
	cluster, ctx := storetest.NewCluster(t), t.Context()
	records := storetest.Must(store.OpenPostgres(ctx, cluster.NewDatabase(t)))(t)
	t.Cleanup(func() { _ = records.Close() })
	requireOutage := func(err error) {
		t.Helper()
		require.Equal(t, domain.Outage(), domain.AsError(err), "%v", err)
	}
	each := func(q store.Queries) {
		_, err := q.Caller(ctx, "any")
		requireOutage(err)
		_, err = q.Now(ctx)
		requireOutage(err)
		requireOutage(q.Unbar(ctx))
	}
	ownerless := records.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.AddToken(ctx, domain.Token{Role: domain.TokenPersonal})
		return err
	})
	assert.Equal(t, domain.CodeInternal, domain.CodeOf(ownerless), "a broken constraint is no outage")

	requireOutage(records.Update(ctx, func(*store.Tx) error { return cluster.Crash() }))
	each(records.Queries)
	requireOutage(records.Update(ctx, func(*store.Tx) error { return nil }))

	require.NoError(t, cluster.Start())
	requireOutage(records.Update(ctx, func(tx *store.Tx) error {
		require.NoError(t, cluster.Crash())
		each(tx.Queries)
		return nil
	}))
}

func TestActionWhoseCommitIsCutOffMayHaveHappened(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	id := f.Approve(f.Propose())
	f.Report(f.Claim(), domain.Outage())
	assert.Equal(t, domain.ProposalUnknown, f.Proposal(id).Status)
}

func TestPostgresHasNoRoomFromAFailedWriteUntilATrialWorks(t *testing.T) {
	t.Parallel()
	f, ctx := storetest.NewFixture(t, storetest.Postgres, storetest.External), t.Context()
	require.NoError(t, f.Place.Exec(ctx, `
		CREATE FUNCTION no_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE FUNCTION no_table() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT ON events EXECUTE FUNCTION no_row();
		CREATE EVENT TRIGGER no_room ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION no_table()`))
	require.NoError(t, f.Store.RequireRoom(ctx), "nothing is tried until a write has failed")

	_, err := f.Store.UpdateRun(ctx, f.RunID, func(tx *store.RunTx) error { tx.Abort(); return nil })
	assert.Equal(t, domain.CodeDiskFull, domain.CodeOf(err))
	for range 2 {
		assert.Equal(t, domain.CodeDiskFull, domain.CodeOf(f.Store.RequireRoom(ctx)))
	}

	require.NoError(t, f.Place.Exec(ctx, "DROP FUNCTION no_row, no_table CASCADE"))
	assert.NoError(t, f.Store.RequireRoom(ctx))
}
