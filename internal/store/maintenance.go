package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/countersign/countersign/domain"
)

// ApplicationName is how Postgres knows the connections of Countersign's processes.
const ApplicationName = "countersign"

// partingTime is how long Postgres may take to notice that a process has gone.
const partingTime = 2 * time.Second

// Maintenance is the database as a backup, a restore or a rotation has it: on one connection,
// whether or not it is barred, and not migrated unless that is asked for.
type Maintenance struct {
	*Store
	name goose.Dialect
}

// MaintainSQLite opens a file that exists.
func MaintainSQLite(path string) (*Maintenance, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there are no records at %s; give the server's --data-dir, and its --database-url if it has one", path)
	}
	db, err := sql.Open("sqlite", sqliteFile(path)+"?mode=rw&_txlock=immediate&_pragma=busy_timeout(30000)"+
		"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=secure_delete(ON)")
	if err != nil {
		return nil, err
	}
	return maintain(db, sqlite, goose.DialectSQLite3), nil
}

// MaintainPostgres connects on first use.
func MaintainPostgres(address string) (*Maintenance, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["application_name"] = ApplicationName
	// A prepared statement would not outlast the tables that pg_restore replaces.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	return maintain(stdlib.OpenDB(*config), postgres, goose.DialectPostgres), nil
}

func maintain(db *sql.DB, dialect dialect, name goose.Dialect) *Maintenance {
	db.SetMaxOpenConns(1)
	return &Maintenance{&Store{Queries: Queries{db: link{db}, dialect: dialect, tenantNames: new(sync.Map)}, readers: db, writers: db, stopListening: func() {}}, name}
}

// Migrate brings the schema up to date. No other process may be running.
func (m *Maintenance) Migrate(ctx context.Context) error {
	return migrate(ctx, m.writers, m.name, []goose.ProviderOption{goose.WithExcludeNames(m.dialect.foreignMigrations)})
}

// Incarnation is zero for a database with no records. On Postgres it changes when a restore replaces them.
func (m *Maintenance) Incarnation(ctx context.Context) (int64, error) {
	return m.tableID(ctx, goose.DefaultTablename)
}

// Schema returns the number of the last migration, which is zero for a database with no records.
func (m *Maintenance) Schema(ctx context.Context) (version int64, err error) {
	if id, err := m.Incarnation(ctx); id == 0 {
		return 0, err
	}
	err = m.db.QueryRowContext(ctx, "SELECT COALESCE(max(version_id), 0) FROM "+goose.DefaultTablename).Scan(&version)
	return version, err
}

// KnownSchema returns the number of this program's last migration.
func KnownSchema() int64 {
	files, _ := migrations.ReadDir("migrations") // They are part of the program.
	version, _ := goose.NumericComponent(files[len(files)-1].Name())
	return version
}

// RequireAlone refuses a Postgres database to which another of Countersign's processes is connected, from any machine.
func (m *Maintenance) RequireAlone(ctx context.Context) error {
	if m.name != goose.DialectPostgres {
		return nil
	}
	for giveUp := time.Now().Add(partingTime); ; time.Sleep(50 * time.Millisecond) {
		var others int
		err := m.db.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid()`, ApplicationName).Scan(&others)
		if err != nil || others == 0 {
			return err
		}
		if time.Now().After(giveUp) {
			return errors.New("another Countersign process is using the database; stop every server and worker first")
		}
	}
}

// Snapshot writes a SQLite database as it is at one moment to a new file, without holding up its writers.
func (m *Maintenance) Snapshot(ctx context.Context, path string) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	_, err := m.db.ExecContext(ctx, "VACUUM INTO $1", path)
	return err
}

// InspectSQLite opens a file that exists, so that nothing can be written and no file is made beside it.
func InspectSQLite(path string) (*Maintenance, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	source := sqliteFile(path) + "?mode=ro&_pragma=busy_timeout(5000)"
	// Without a log no process has the file open, and even a reader would make one.
	if _, err := os.Stat(path + "-wal"); err != nil {
		source += "&immutable=1"
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	return maintain(db, sqlite, goose.DialectSQLite3), nil
}

// InspectPostgres connects on first use, so that nothing can be written.
func InspectPostgres(address string) (*Maintenance, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = setting("SET default_transaction_read_only = on")
	return maintain(stdlib.OpenDB(*config), postgres, goose.DialectPostgres), nil
}

// QuickCheck returns the first damage that SQLite finds in its file.
func (m *Maintenance) QuickCheck(ctx context.Context) error {
	var found string
	if err := m.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&found); err != nil || found == "ok" {
		return err
	}
	return errors.New(found)
}

// Durability is whether Postgres keeps what it has committed. Our own connections to SQLite always ask for that.
type Durability struct {
	// Off names the settings that must not be.
	Off     []string
	Standby bool
}

var settingNames = table[string]{name: "pg_settings", columns: func(name *string) []column { return []column{fixed("name", name)} }}

// Durability reads Postgres's settings as they stand for this database and user.
func (m *Maintenance) Durability(ctx context.Context) (found Durability, err error) {
	found.Off, err = settingNames.list(ctx, m.Queries, "WHERE name IN ('fsync', 'synchronous_commit', 'full_page_writes') AND setting = 'off' ORDER BY name")
	err = errors.Join(err, m.db.QueryRowContext(ctx, "SELECT pg_is_in_recovery()").Scan(&found.Standby))
	return found, err
}

// HostTenant returns the tenant that the first start made.
func (q Queries) HostTenant(ctx context.Context) (id domain.TenantID, err error) {
	err = q.db.QueryRowContext(ctx, "SELECT id FROM tenants WHERE name = $1", domain.FirstTenant).Scan(&id)
	return id, err
}

// Trouble is what needs an operator, in every tenant.
type Trouble struct {
	// Stuck runs should have moved. Failed ones are paused by a step.
	Stuck, Failed     []domain.RunID
	Unknown, Stranded []domain.ProposalID
}

var troubledIDs = table[domain.ProposalID]{name: "proposals", columns: func(id *domain.ProposalID) []column { return []column{fixed("id", id)} }}

// Trouble takes a run to be stuck if it is running and has had no event for silence, or if its timer is overdue by delay.
func (q Queries) Trouble(ctx context.Context, silence, delay time.Duration) (found Trouble, err error) {
	now, err := q.Now(ctx)
	if err != nil {
		return found, err
	}
	var errs [5]error
	var latest []domain.EventHeader
	found.Stuck, errs[0] = runIDs.list(ctx, q, "WHERE wake_at < $1 ORDER BY wake_at", now.Add(-delay).UnixMicro())
	found.Failed, errs[1] = runIDs.list(ctx, q, "WHERE NOT closed AND reason = $1 ORDER BY created_at", domain.PauseStepFailed)
	found.Unknown, errs[2] = troubledIDs.list(ctx, q, "WHERE "+openProposal+" AND status = 'unknown' ORDER BY created_at")
	found.Stranded, errs[4] = troubledIDs.list(ctx, q, "WHERE "+openProposal+" AND stranded ORDER BY created_at")
	latest, errs[3] = headers.list(ctx, q, `WHERE (run_id, seq) IN
		(SELECT id, (SELECT max(seq) FROM events WHERE run_id = runs.id) FROM runs WHERE NOT closed AND status = 'running')`)
	for _, event := range latest {
		if now.Sub(event.At) > silence && !slices.Contains(found.Stuck, event.RunID) {
			found.Stuck = append(found.Stuck, event.RunID)
		}
	}
	return found, errors.Join(errs[:]...)
}
