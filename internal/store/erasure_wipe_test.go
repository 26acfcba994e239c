package store_test

import (
	"archive/zip"
	"database/sql"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const emptyLog = "PRAGMA wal_checkpoint(TRUNCATE)"

// churn gives two ended runs calls of many sizes, in turns, and then changes those sizes, so that SQLite moves rows
// from page to page. Only a few moves in a thousand leave a copy behind. It returns the run whose text is the marker.
func churn(t *testing.T, f *storetest.Fixture, seed uint64) *storetest.Fixture {
	t.Helper()
	runs, words := []*storetest.Fixture{f.Start(f.Caller, storetest.External), f.Start(f.Caller, storetest.External)}, []string{marker, "kept"}
	model := runs[0].Submit(domain.StepTool, domain.ToolMailSearch, "{}")
	runs[0].Cancel()
	runs[1].Cancel()

	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // The sizes are to be the same each time.
	db := storetest.Must(sql.Open("sqlite", f.Place.Source()+"?_pragma=secure_delete(ON)"))(t)
	defer func() { assert.NoError(t, db.Close()) }()
	tx := storetest.Must(db.BeginTx(t.Context(), nil))(t)
	exec := func(statement string, args ...any) {
		storetest.Must(tx.ExecContext(t.Context(), statement, args...))(t)
	}
	text := func(number int) string {
		most := 100
		if random.IntN(20) == 0 {
			most = 2000 // Some rows need several pages.
		}
		return `{"query":"` + strings.Repeat(words[number%2], 1+random.IntN(most)) + `"}`
	}
	const calls = 2500
	exec("CREATE TEMPORARY TABLE next AS SELECT * FROM calls WHERE id = $1", model)
	for number := 2; number < calls; number++ {
		exec("UPDATE next SET id = 'call_' || $1, number = $1, run_id = $2, arguments = $3", number, runs[number%2].RunID, text(number))
		exec("INSERT INTO calls SELECT * FROM next")
	}
	for range calls {
		number := random.IntN(calls)
		exec("UPDATE calls SET result = $1 WHERE id = 'call_' || $2", text(number), number)
	}
	require.NoError(t, tx.Commit())
	return runs[0]
}

// requireWiped wipes through a store of its own, as after a restart. It first makes sure that secure_delete alone has left the text.
func requireWiped(t *testing.T, place storetest.Place, text string) {
	t.Helper()
	require.NoError(t, place.Exec(t.Context(), emptyLog))
	require.NotEmpty(t, place.FilesHolding(t, text), "there is nothing for the wipe to do")
	records := storetest.Must(store.OpenSQLite(t.Context(), place.Source()))(t)
	defer func() { assert.NoError(t, records.Close()) }()
	storetest.Must(records.Wipe(t.Context()))(t)
	assert.Empty(t, place.FilesHolding(t, text))
	assert.Zero(t, storetest.Must(records.Wipe(t.Context()))(t), "nothing more is owed")
	assert.Equal(t, "ok", ask(t, place, "PRAGMA integrity_check"))
}

func ask(t *testing.T, place storetest.Place, query string) (answer string) {
	t.Helper()
	db := storetest.Must(sql.Open("sqlite", place.Source()))(t)
	defer func() { assert.NoError(t, db.Close()) }()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&answer))
	return answer
}

const allCalls = "SELECT group_concat(id || arguments || coalesce(result, '')) FROM calls"

func TestWipeTakesOutTheCopiesThatMovedRowsLeave(t *testing.T) {
	t.Parallel()
	for seed, setting := range map[uint64]string{0: "", 1: "", 2: "auto_vacuum = FULL"} {
		t.Run(fmt.Sprint(seed, setting), func(t *testing.T) {
			t.Parallel()
			f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
			if setting != "" {
				require.NoError(t, f.Place.Exec(t.Context(), "PRAGMA "+setting+"; VACUUM"))
			}
			erase(t, churn(t, f, seed), domain.EraseRequest{})
			kept := ask(t, f.Place, allCalls)
			require.Contains(t, kept, "keptkept")
			requireWiped(t, f.Place, marker[:5])
			assert.True(t, kept == ask(t, f.Place, allCalls), "the other run is as it was")
		})
	}
}

func TestWipeCleansTheFileOfEachRelease(t *testing.T) {
	t.Parallel()
	compat.Each(t, func(t *testing.T, release compat.Release) {
		archive := storetest.Must(zip.OpenReader(release.Path("sqlite.zip")))(t)
		defer func() { _ = archive.Close() }()
		place := storetest.Existing("", filepath.Join(t.TempDir(), "countersign.db"))
		require.NoError(t, os.WriteFile(place.Source(), storetest.Must(fs.ReadFile(archive, "data/countersign.db"))(t), 0o600))
		f := storetest.FixtureIn(t, place, storetest.External)
		erase(t, churn(t, f, 1), domain.EraseRequest{})
		kept := ask(t, place, allCalls)
		requireWiped(t, place, marker[:5])
		assert.True(t, kept == ask(t, place, allCalls), "the other runs are as they were")
	})
}

func TestWipeTakesDeletedWordsOutOfTheSearchIndex(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	other := f.Start(f.Caller, storetest.External)
	// The index lays the words out in order, so the two runs' words share its pages.
	for entry := range 40 {
		var erased, kept strings.Builder
		for word := range 100 {
			fmt.Fprintf(&kept, "n%dx0 ", 1000+entry*100+word)
			fmt.Fprintf(&erased, "n%dx0q1 n%[1]dx0q2 ", 1000+entry*100+word)
		}
		f.Remember(domain.MemoryUser, erased.String())
		other.Remember(domain.MemoryUser, kept.String())
	}
	require.NoError(t, f.Place.Exec(t.Context(), "PRAGMA secure_delete = ON; INSERT INTO memory_index (memory_index) VALUES ('optimize')"))
	f.Cancel()
	erase(t, f, domain.EraseRequest{Lasting: true})
	require.Contains(t, f.Place.Holding(t, "x0q"), storetest.Column("memory_index_idx.term"))
	requireWiped(t, f.Place, "x0q")
	assert.Len(t, storetest.Must(f.Store.Recall(t.Context(), other.Run(), "", "n1234x0", 10))(t), 1)
}

func TestKeyRotationAsksForAWipe(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	require.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error {
		_, _, err := tx.Reseal(t.Context(), nil)
		return err
	}))
	assert.NotZero(t, storetest.Must(f.Store.Wipe(t.Context()))(t))
}
