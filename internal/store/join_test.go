package store_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestADatabaseHasOneTemporalAtATimeEvenAfterARestart(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t)
	address := cluster.NewDatabase(t)
	join := func(address, temporal string) (func(), error) {
		db := storetest.Must(store.OpenPostgres(t.Context(), address))(t)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		return db.Join(t.Context(), temporal, func() { t.Error("a process was ousted") })
	}
	first, second := storetest.Must(join(address, "one"))(t), storetest.Must(join(address, "one"))(t)
	storetest.Must(join(cluster.NewDatabase(t), "another"))(t)()
	first()

	require.NoError(t, cluster.Crash())
	require.NoError(t, cluster.Start())
	session := storetest.Must(pgx.Connect(t.Context(), address))(t)
	require.Eventually(t, func() bool {
		held, err := session.Exec(t.Context(), "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'")
		return err == nil && held.RowsAffected() == 1
	}, time.Minute, 20*time.Millisecond)
	_, err := join(address, "another")
	assert.ErrorIs(t, err, store.ErrOtherTemporal)

	second()
	storetest.Must(join(address, "another"))(t)()
}
