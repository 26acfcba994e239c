package store_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

// each runs a test on both databases, with an external run.
func each(t *testing.T, test func(*testing.T, *storetest.Fixture)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		test(t, storetest.NewFixture(t, database, storetest.External))
	})
}

// together runs an action many times at once.
func together(t *testing.T, action func() error) {
	t.Helper()
	var group sync.WaitGroup
	for range 12 {
		group.Go(func() { assert.NoError(t, action()) })
	}
	group.Wait()
}

func refusal[T any](_ T, err error) domain.Code { return domain.CodeOf(err) }

func TestRecordsOutliveAReopeningUnlessTheSchemaIsNewer(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		again := f.Place.Open(t)
		assert.Equal(t, f.Caller.Owner, storetest.Must(again.FirstOwner(t.Context()))(t))
		assert.Equal(t, f.Run(), *storetest.Must(again.Run(t.Context(), f.RunID))(t))

		require.NoError(t, f.Place.Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)"))
		_, err := f.Place.Connect(t.Context())
		assert.ErrorContains(t, err, "a newer Countersign wrote it (schema 9999")
	})
}

func TestSQLiteFileIsPrivateWhateverItsName(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "my records #1 100% é.db")
	records := storetest.Must(store.OpenSQLite(t.Context(), path))(t)
	require.NoError(t, records.Close())
	info := storetest.Must(os.Stat(path))(t)
	assert.Positive(t, info.Size())
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestSchemaNamesTheInvariantThatARowWouldBreak(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		f.Propose()
		for constraint, statement := range map[string]string{
			"no_approval_or_claim_without_a_decision": "UPDATE proposals SET status = 'approved'",
			"no_attempt_without_a_claim":              "UPDATE proposals SET status = 'executing'",
			"executed_has_a_receipt":                  "UPDATE proposals SET status = 'executed', decision = '{}', claim = '{}'",
			"only_an_ended_run_has_an_end":            "UPDATE runs SET status = 'completed', reason = ''",
			"a_held_run_has_a_reason":                 "UPDATE runs SET reason = ''",
			"a_completed_step_is_closed":              "UPDATE steps SET is_open = true",
		} {
			assert.ErrorContains(t, f.Place.Exec(t.Context(), statement), constraint)
		}
	})
}
