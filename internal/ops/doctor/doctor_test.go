package doctor_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/doctor"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

// patient is a sound installation, with one run, for a test to break.
type patient struct {
	doctor.Installation
	t    *testing.T
	run  *storetest.Fixture
	keys *keys.Keys
}

func newPatient(t *testing.T, database storetest.Database) *patient {
	t.Helper()
	p := &patient{t: t, run: storetest.NewFixture(t, database, storetest.External)}
	p.Installation = doctor.Installation{Listen: "127.0.0.1:0", Providers: []connection.Provider{gmail.NewProvider(gmail.Config{})}, Now: time.Now, Room: roomOf(1 << 30),
		Catalog: storetest.Must(connector.NewCatalog())(t), CheckRules: func() error { return nil }}
	if p.Dir = datadir.Dir(filepath.Dir(p.run.Place.Source())); database == storetest.Postgres {
		p.Dir, p.DatabaseURL = datadir.Dir(t.TempDir()), p.run.Place.Source()
	}
	require.NoError(t, os.Chmod(string(p.Dir), 0o700)) //nolint:gosec // A folder.
	p.keys = storetest.Must(keys.Open(t.Context(), p.Dir, p.run.Store))(t)
	return p
}

// finds requires a finding, with a fix if it needs one, and a report that is OK exactly if that is no failure.
func (p *patient) finds(topic doctor.Topic, status doctor.Status, words string) {
	p.t.Helper()
	report := doctor.Examine(p.t.Context(), p.Installation)
	i := slices.IndexFunc(report.Findings, func(f doctor.Finding) bool {
		return f.Check == topic && f.Status == status && strings.Contains(f.Found, words)
	})
	require.GreaterOrEqual(p.t, i, 0, "no %s of %s says %q:\n%s", status, topic, words, report)
	assert.Equal(p.t, status == doctor.Warned || status == doctor.Failed, report.Findings[i].Fix != "")
	// The tests' Postgres runs without fsync, which is a failure of its own.
	assert.Equal(p.t, status != doctor.Failed && p.DatabaseURL == "", report.OK, report)
}

func (p *patient) exec(statement string) {
	p.t.Helper()
	require.NoError(p.t, p.run.Place.Exec(p.t.Context(), statement))
}

func (p *patient) chmod(path string, mode fs.FileMode) { require.NoError(p.t, os.Chmod(path, mode)) }
func (p *patient) write(path, text string) {
	require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
}

func (p *patient) serve(status int) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, `{"detail":"Temporal does not answer"}`)
	}))
	withdraw := storetest.Must(p.Dir.Advertise(server.URL))(p.t)
	p.t.Cleanup(func() { server.Close(); require.NoError(p.t, withdraw()) })
}

func TestFolderKeysAndConfig(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*patient){
		"config": func(p *patient) {
			p.ConfigFaults, p.Secrets = []error{errors.New("line 3: a-long-secret-word")}, keys.Secrets{"a-long-secret-word"}
			p.finds("config", doctor.Failed, "line 3: [secret]")
		},
		"rules": func(p *patient) {
			p.CheckRules = func() error { return errors.New("no such tool") }
			p.finds("assurance", doctor.Failed, "no such tool")
		},
		"no folder": func(p *patient) {
			p.Dir += "/absent"
			p.finds("data folder", doctor.Warned, "does not exist")
			assert.NoDirExists(t, string(p.Dir))
		},
		"a file for a folder": func(p *patient) {
			p.Dir = datadir.Dir(p.Dir.SecretKey())
			p.finds("data folder", doctor.Failed, "not a directory")
		},
		"open folder": func(p *patient) { p.chmod(string(p.Dir), 0o755); p.finds("data folder", doctor.Warned, "0755") },
		"shut folder": func(p *patient) {
			p.chmod(string(p.Dir), 0o500)
			defer p.chmod(string(p.Dir), 0o700)
			p.finds("data folder", doctor.Failed, "cannot write")
		},
		"open key": func(p *patient) {
			p.chmod(p.Dir.SecretKey(), 0o644)
			p.finds("data folder", doctor.Failed, "secret.key has mode 0644")
		},
		"half a restore": func(p *patient) {
			p.write(p.Dir.Restoring(), "")
			p.finds("data folder", doctor.Failed, "has not finished")
		},
		"lost key": func(p *patient) {
			require.NoError(p.t, os.Remove(p.Dir.SigningKey()))
			p.finds("keys", doctor.Failed, "signing.key is missing")
			assert.NoFileExists(t, p.Dir.SigningKey())
		},
		"damaged key": func(p *patient) {
			p.exec("DELETE FROM server_keys")
			p.write(p.Dir.SecretKey(), "oops")
			p.finds("keys", doctor.Failed, "is damaged")
		},
		"dead token": func(p *patient) {
			p.write(p.Dir.OwnerToken(), "cs_personal_x\n")
			p.finds("owner token", doctor.Warned, "revoked")
		},
		"ready server": func(p *patient) { p.serve(http.StatusOK); p.finds("server", doctor.Passed, "ready at") },
		"sick server": func(p *patient) {
			p.serve(http.StatusServiceUnavailable)
			p.finds("server", doctor.Failed, "Temporal does not answer")
		},
		"address taken": func(p *patient) {
			other := httptest.NewServer(http.NotFoundHandler())
			defer other.Close()
			p.Listen = other.Listener.Addr().String()
			p.finds("server", doctor.Warned, "could not start")
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(newPatient(t, storetest.SQLite)) })
	}
}

func TestSchema(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		p := newPatient(t, database)
		p.finds("database", doctor.Passed, fmt.Sprint("schema ", store.KnownSchema()))
		p.exec("UPDATE goose_db_version SET version_id = 999 WHERE version_id = " + fmt.Sprint(store.KnownSchema()))
		p.finds("database", doctor.Failed, "a newer Countersign")
		p.exec("DELETE FROM goose_db_version WHERE version_id = 999")
		p.finds("database", doctor.Warned, "the next start takes")
		p.finds("database", doctor.Warned, "the next start takes") // It has not migrated.
		require.NoError(t, p.run.Store.Bar(t.Context()))
		p.finds("database", doctor.Failed, "come from a backup")
	})
}

func TestDamagedSQLiteFile(t *testing.T) {
	t.Parallel()
	p := newPatient(t, storetest.SQLite)
	p.exec("PRAGMA wal_checkpoint(TRUNCATE)")
	whole := string(storetest.Must(os.ReadFile(p.Dir.Database()))(t))
	p.Dir = datadir.Dir(t.TempDir())
	p.write(p.Dir.Database(), whole[:5*4096]+strings.Repeat("x", 4096)+whole[6*4096:])
	p.finds("database", doctor.Failed, "is damaged")
	p.write(p.Dir.Database(), strings.Repeat("no database", 1000))
	p.finds("database", doctor.Failed, "cannot be read")
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	p := newPatient(t, storetest.Postgres)
	p.finds("durability", doctor.Failed, "[fsync] off")
	p.finds("clock", doctor.Passed, "within")
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		p.Now = func() time.Time { return time.Now().Add(skew) }
		p.finds("clock", doctor.Failed, "apart")
	}
	p.Now = time.Now
	p.exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$")
	p.finds("durability", doctor.Failed, "[fsync synchronous_commit] off")
	p.DatabaseURL = strings.Replace(p.DatabaseURL, "?", "_absent?", 1)
	p.finds("database", doctor.Failed, "does not exist")
}

func TestRuns(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		p := newPatient(t, database)
		id := string(p.run.RunID)
		p.exec("UPDATE runs SET wake_at = 1")
		p.finds("runs", doctor.Warned, id)
		p.serve(http.StatusOK)
		p.finds("runs", doctor.Failed, id)

		proposal := p.run.Approve(p.run.Propose())
		p.finds("runs", doctor.Passed, "none is stuck")
		p.exec(`UPDATE events SET header = replace(header, '"at":"2', '"at":"1')`)
		p.finds("runs", doctor.Failed, id)

		p.run.Report(p.run.Claim(), domain.Errorf(domain.CodeOutcomeUnknown, "cut off"))
		p.finds("runs", doctor.Warned, "outcome unknown: 1 action ("+string(proposal))

		other := p.run.Start(p.run.Caller, storetest.External)
		other.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		work := other.Acquire(domain.StepTool)
		other.Change(func(tx *store.RunTx) error { tx.Fail(work.Lease, domain.Errorf(domain.CodeRefused, "no")); return nil })
		p.finds("runs", doctor.Warned, "paused by a step that failed: 1 run ("+string(other.RunID))
	})
}

func TestAReportIsSafeInATerminal(t *testing.T) {
	t.Parallel()
	text := doctor.Report{Findings: []doctor.Finding{{Check: "model", Status: doctor.Failed, Found: "\x1b[2Jgone\nok    model", Fix: "Mend it."}}}.String()
	assert.Equal(t, "fail  model  \\x1b[2Jgone ok model\n             → Mend it.\n", text)
}
