// Package storetest gives tests real databases: a SQLite file, and a Postgres that it starts on loopback. Each runs a test
// on both, and under -short on SQLite alone. A Fixture is a store with one run in it, whose methods make the changes that
// the rest of the server would, so that a test can bring a run to any state without one.
package storetest

import (
	"os"
	"testing"

	"github.com/countersign/countersign/internal/store"
)

// Database names one of the two databases.
type Database string

// The databases.
const (
	SQLite   Database = "sqlite"
	Postgres Database = "postgres"
)

// Each runs a test on both databases, in parallel. Its package's TestMain must call Main.
func Each(t *testing.T, test func(*testing.T, Database)) {
	t.Helper()
	t.Parallel()
	for _, database := range []Database{SQLite, Postgres} {
		t.Run(string(database), func(t *testing.T) {
			t.Parallel()
			test(t, database)
		})
	}
}

// Open returns an empty, migrated store that is closed with the test.
func Open(t testing.TB, database Database) *store.Store {
	t.Helper()
	return NewPlace(t, database).Open(t)
}

// Main runs a package's tests, and then stops Postgres if one of them started it.
func Main(m *testing.M) int {
	defer func() { shared.cluster.remove() }()
	return m.Run()
}

// SkipIfShort skips, under go test -short, a test that would start another program. The rigs call it, so that no test has to.
func SkipIfShort(t testing.TB, program string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short does not start " + program)
	}
}

// Missing skips a test that lacks a program, except in CI, where every test must run.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
