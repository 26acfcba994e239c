package store

import (
	"database/sql/driver"
	"strings"

	sqlitedriver "modernc.org/sqlite"
)

// dialect is all that differs between the two databases' SQL.
type dialect struct {
	// now is the clock, in microseconds.
	now string
	// forUpdate locks the selected rows. SQLite needs nothing: BEGIN IMMEDIATE has locked everything.
	forUpdate string
	// lockShared and lockAlone are functions that lock a number until the transaction ends. SQLite needs neither.
	lockShared, lockAlone string
	// lower is a function that folds the case of any script.
	lower string
	// recipients selects those in a proposal's terms, as JSON.
	recipients string
	// notifies reports whether commits are announced to other processes.
	notifies bool
	// pipelines reports whether several statements can be sent at once.
	pipelines bool
	// wipes reports whether erased bytes can be taken out of the database's files.
	wipes bool
	// memoryMatches selects the memory_id and score of what a full-text query matches, and or joins that query's terms.
	memoryMatches, or string
	// tableID selects a number for the table $1, or no row if there is no such table.
	tableID string
	// foreignMigrations are the files that are for the other database.
	foreignMigrations []string
}

var (
	sqlite = dialect{now: "CAST(unixepoch('subsec') * 1000 + 0.5 AS INTEGER) * 1000", lower: "unicode_lower", wipes: true, recipients: "terms ->> 'recipients'",
		memoryMatches: "SELECT memory_id, -rank AS score FROM memory_index WHERE memory_index MATCH %s", or: " OR ",
		tableID:           "SELECT rootpage FROM sqlite_schema WHERE type = 'table' AND name = $1",
		foreignMigrations: []string{"00002_search.postgres.sql", "00007_erasure.postgres.sql"}}
	postgres = dialect{now: "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint", forUpdate: " FOR NO KEY UPDATE", lower: "lower", notifies: true, pipelines: true,
		recipients: "terms::json ->> 'recipients'",
		lockShared: "pg_advisory_xact_lock_shared", lockAlone: "pg_advisory_xact_lock",
		memoryMatches: "SELECT id AS memory_id, ts_rank(words, query) AS score FROM memories, to_tsquery('memory_words', %s) query WHERE words @@ query", or: " | ",
		tableID:           "SELECT oid::bigint FROM pg_class WHERE oid = to_regclass($1)",
		foreignMigrations: []string{"00002_search.sqlite.sql", "00007_erasure.sqlite.sql"}}
)

// SQLite's own lower knows only ASCII.
func init() {
	sqlitedriver.MustRegisterDeterministicScalarFunction(sqlite.lower, 1, func(_ *sqlitedriver.FunctionContext, args []driver.Value) (driver.Value, error) {
		text, _ := args[0].(string)
		return strings.ToLower(text), nil
	})
}
