package store

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// owingWipe returns a store that owes a wipe, and its file.
func owingWipe(t *testing.T) (*Store, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "records.db")
	records, err := OpenSQLite(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, records.Close()) })
	require.NoError(t, records.Update(t.Context(), func(tx *Tx) error { return tx.oweWipe(t.Context()) }))
	return records, path
}

func startWipe(t *testing.T, records *Store) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := records.Wipe(t.Context())
		done <- err
	}()
	return done
}

// The test holds the write lock while the wipe reads the file, and then does what a swap of two pages would.
func TestWipeFindsAGapThatMovedAfterItLooked(t *testing.T) {
	t.Parallel()
	const oldRow = "an old copy of a row"
	records, path := owingWipe(t)
	var done <-chan error
	require.NoError(t, records.Update(t.Context(), func(tx *Tx) error {
		for done = startWipe(t, records); records.writers.Stats().WaitCount == 0; {
			runtime.Gosched()
		}
		var number int
		var page []byte
		require.NoError(t, tx.db.QueryRowContext(t.Context(), "SELECT pgno, data FROM sqlite_dbpage WHERE pgno = (SELECT rootpage FROM sqlite_schema WHERE name = 'calls')").Scan(&number, &page))
		require.Equal(t, len(oldRow), copy(gapOf(page), oldRow))
		_, err := tx.exec(t.Context(), "UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2", page, number)
		return err
	}))
	require.NoError(t, <-done)
	for _, file := range []string{path, path + "-wal"} {
		content, err := os.ReadFile(filepath.Clean(file))
		require.NoError(t, err)
		assert.False(t, bytes.Contains(content, []byte(oldRow)), file)
	}
}

func TestChangesGoOnWhileAWipeWaitsForAReader(t *testing.T) {
	t.Parallel()
	records, _ := owingWipe(t)
	reader, err := records.readers.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	require.NoError(t, err)
	require.NoError(t, reader.QueryRowContext(t.Context(), "SELECT count(*) FROM unwiped").Scan(new(int)))

	busy, err := records.truncateLog(t.Context())
	require.NoError(t, err)
	assert.True(t, busy)
	var wait int
	require.NoError(t, records.writers.QueryRowContext(t.Context(), "PRAGMA busy_timeout").Scan(&wait))
	assert.Equal(t, 30000, wait, "later changes wait as long as before")

	done := startWipe(t, records)
	require.NoError(t, records.Update(t.Context(), func(tx *Tx) error { return tx.oweWipe(t.Context()) }))
	assert.Empty(t, done, "the reader still holds the log")
	require.NoError(t, reader.Rollback())
	require.NoError(t, <-done)
}
