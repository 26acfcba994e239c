// Package store keeps Countersign's records in SQLite or Postgres, with one set of queries for both. It is the only package with SQL.
//
// Reads are methods of Queries, which both Store and Tx embed. A change runs in Store.Update, or in Store.UpdateAs if a caller asked for
// it. To change a run, lock it with Tx.LockRun or Store.UpdateRun and call the methods of its RunState. The store then recomputes the run,
// and commits what changed together with its ledger events.
//
// Each file maps one kind of record to its table, and holds the queries about it. table.go is the mapper that they share.
//
// Locks are taken in this order, so that no two changes wait for each other: the tenant's authority, the tenant, cases or a token, Work Item,
// routine, root run, owner. Trials are locked by their number, and files by their hash. A new revision locks its Work Item and then each open
// run, so a claim needs only the run's lock. The owner's lock guards what runs share: usage limits, grants, call keys and the search for duplicates.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	sqlitedriver "modernc.org/sqlite"

	"github.com/countersign/countersign/domain"
)

//go:embed migrations/*.sql
var migrations embed.FS

// maxConnections is the size of a process's pool of Postgres connections. It opens two more, to listen and to hold its lock.
const maxConnections = 16

// Store is an open database, which is safe to share between goroutines. Its reads see what has been committed, and Update makes changes.
// Several processes can share one Postgres database, and hear of each other's changes through Watch.
type Store struct {
	// TreeChanged, if set, hears of each run that a commit changed through its parent or its child. It must not block.
	TreeChanged func(domain.RunID)
	// EventCommitted, if set, hears of each event that this process has added to a ledger. It must not block.
	EventCommitted func(domain.Event)

	Queries
	readers, writers *sql.DB
	watchers         watchers
	stopListening    func()
	// config is nil on SQLite.
	config *pgx.ConnConfig
	// foundFull is set when a change finds the disk full. RequireRoom clears it.
	foundFull atomic.Bool
	// wiping keeps wipes apart, since one cannot empty the log while another reads.
	wiping sync.Mutex
}

// Queries are the reads, which work alike inside and outside a transaction.
type Queries struct {
	db      link
	dialect dialect
	// tenantNames keeps what never changes.
	tenantNames *sync.Map
	// pipeline is the connection of a transaction on Postgres, and queue holds its writes while it saves.
	pipeline *sql.Conn
	queue    *[]statement
}

// OpenSQLite opens or creates the file, and migrates it.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// SQLite would make the file readable by everyone. Its journals copy the file's mode.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	source := sqliteFile(path) + "?_txlock=immediate&_pragma=busy_timeout(30000)" +
		// On macOS a plain fsync leaves a commit in the drive's cache, where a power cut would lose a claim.
		"&_pragma=fullfsync(1)&_pragma=checkpoint_fullfsync(1)" +
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=secure_delete(ON)"
	readers, readersErr := openKeeping(source)
	writers, writersErr := openKeeping(source)
	if err := errors.Join(readersErr, writersErr); err != nil {
		return nil, err
	}
	// Writers queue here, in order, instead of spinning on the file's lock.
	writers.SetMaxOpenConns(1)
	return open(ctx, readers, writers, sqlite, goose.DialectSQLite3)
}

func sqliteFile(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

// OpenPostgres connects and migrates. Several processes may do so at once.
func OpenPostgres(ctx context.Context, address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = setting(endIdleTransactions)
	config.RuntimeParams["application_name"] = ApplicationName
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return nil, err
	}
	db := stdlib.OpenDB(*config)
	store, err := open(ctx, db, db, postgres, goose.DialectPostgres, goose.WithSessionLocker(locker))
	if err != nil {
		return nil, err
	}
	store.config, store.stopListening = config, store.watchers.listen(context.WithoutCancel(ctx), config)
	return store, nil
}

// endIdleTransactions keeps a frozen process from holding a run's lock for longer than its lease.
const endIdleTransactions = "SET idle_in_transaction_session_timeout = '8s'"

// setting runs SET on each new connection. PgBouncer refuses the same settings as start-up parameters.
func setting(statements string) pgconn.AfterConnectFunc {
	return func(ctx context.Context, connection *pgconn.PgConn) error {
		return connection.Exec(ctx, statements).Close()
	}
}

func open(ctx context.Context, readers, writers *sql.DB, dialect dialect, name goose.Dialect, options ...goose.ProviderOption) (*Store, error) {
	readers.SetMaxOpenConns(maxConnections)
	readers.SetMaxIdleConns(maxConnections)
	readers.SetConnMaxIdleTime(time.Minute)
	store := &Store{Queries: Queries{db: link{readers}, dialect: dialect, tenantNames: new(sync.Map)}, readers: readers, writers: writers, stopListening: func() {}}
	if err := store.RequireUnbarred(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), store.Close())
	}
	if err := migrate(ctx, writers, name, append(options, goose.WithExcludeNames(dialect.foreignMigrations))); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), store.Close())
	}
	if err := store.foldPassages(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("make the records searchable: %w", err), store.Close())
	}
	return store, nil
}

func migrate(ctx context.Context, db *sql.DB, name goose.Dialect, options []goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(name, db, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	stored, _, err := provider.GetVersions(ctx)
	return errors.Join(err, RequireKnown(stored))
}

// RequireKnown refuses the schema of a later release.
func RequireKnown(schema int64) error {
	if known := KnownSchema(); schema > known {
		return fmt.Errorf("a newer Countersign wrote it (schema %d; this one knows %d)", schema, known)
	}
	return nil
}

// Close releases the database.
func (s *Store) Close() error {
	s.stopListening()
	return errors.Join(s.readers.Close(), s.writers.Close())
}

// Now reads the database's clock, which alone decides expiry.
func (q Queries) Now(ctx context.Context) (time.Time, error) {
	var now time.Time
	err := q.db.QueryRowContext(ctx, "SELECT "+q.dialect.now).Scan(asTime(&now))
	return now, err
}

// Random returns 130 random bits as 26 letters and digits.
func Random() string { return strings.ToLower(rand.Text()) }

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
