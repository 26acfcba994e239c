package store_test

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestWipeThatRunsOutOfRoomGivesItBack(t *testing.T) {
	t.Parallel()
	disk, ctx := storetest.NewSmallDisk(t), t.Context()
	dir := datadir.Dir(disk.Dir)
	records, direct := storetest.Must(store.OpenSQLite(ctx, dir.Database()))(t), storetest.Must(sql.Open("sqlite", dir.Database()))(t)
	t.Cleanup(func() { _ = records.Close() })
	storetest.Must(direct.ExecContext(ctx, `CREATE TABLE large AS SELECT randomblob(10000000);
		INSERT INTO unwiped VALUES ('owed'); PRAGMA wal_checkpoint(TRUNCATE)`))(t)
	require.NoError(t, direct.Close())

	disk.Fill(6 << 20)
	_, err := records.Wipe(ctx)
	assert.Equal(t, domain.CodeDiskFull, domain.CodeOf(err), err)
	assert.False(t, dir.Full())

	disk.MakeRoom()
	took, err := records.Wipe(ctx)
	require.NoError(t, err)
	assert.NotZero(t, took, "it was still owed")
}
