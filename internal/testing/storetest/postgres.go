package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/store"
)

// shared is the one Postgres of a test binary. Each test has its own database in it.
var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// PostgresURL returns the address of a new, empty database.
func PostgresURL(t testing.TB) string {
	t.Helper()
	programs := findPrograms(t)
	shared.once.Do(func() {
		shared.cluster = &Cluster{programs: programs, address: FreeAddress(t)}
		shared.err = shared.cluster.create()
	})
	require.NoError(t, shared.err)
	return shared.cluster.NewDatabase(t)
}

// SharedCluster returns the server behind PostgresURL. Only a test that is not parallel may crash it, and must start it again.
func SharedCluster() *Cluster { return shared.cluster }

// Cluster is a Postgres server on loopback.
type Cluster struct {
	programs, address, dir string
	fsync                  bool
}

// NewCluster starts a Postgres that is this test's alone, and that it may therefore crash.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	return newCluster(t, false)
}

// NewDurableCluster starts a Postgres with fsync on, for measuring speed.
func NewDurableCluster(t testing.TB) *Cluster {
	t.Helper()
	return newCluster(t, true)
}

func newCluster(t testing.TB, fsync bool) *Cluster {
	t.Helper()
	cluster := &Cluster{programs: findPrograms(t), address: FreeAddress(t), fsync: fsync}
	t.Cleanup(cluster.remove)
	require.NoError(t, cluster.create())
	return cluster
}

// NewDatabase returns the address of a new, empty database.
func (c *Cluster) NewDatabase(t testing.TB) string {
	t.Helper()
	url := func(database string) string {
		return "postgres://postgres@" + c.address + "/" + database + "?sslmode=disable"
	}
	admin, err := pgx.Connect(t.Context(), url("postgres"))
	require.NoError(t, err)
	name := "test_" + store.Random()
	_, err = admin.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, errors.Join(err, admin.Close(t.Context())))
	return url(name)
}

// Crash stops the server with no checkpoint, so that the next start recovers from its log.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "-m", "immediate", "stop") }

// Start starts the server and waits for it. No test kills the machine, so nothing is lost without fsync.
func (c *Cluster) Start() error {
	host, port, err := net.SplitHostPort(c.address)
	if err != nil {
		return err
	}
	return c.run("pg_ctl", "-w", "-l", filepath.Join(c.dir, "log"), "start",
		"-o", "-h "+host+" -p "+port+" -c unix_socket_directories= -c max_connections=500 -c fsync="+strconv.FormatBool(c.fsync))
}

func (c *Cluster) create() (err error) {
	if c.dir, err = os.MkdirTemp("", "countersign-postgres-"); err != nil {
		return err
	}
	if err := c.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--lc-ctype=C.UTF-8", "--no-sync"); err != nil {
		return err
	}
	return c.Start()
}

func (c *Cluster) remove() {
	if c != nil && c.dir != "" {
		_, _ = c.Crash(), os.RemoveAll(c.dir)
	}
}

func (c *Cluster) run(program string, args ...string) error {
	args = append([]string{"-D", filepath.Join(c.dir, "data")}, args...)
	command := exec.CommandContext(context.Background(), filepath.Join(c.programs, program), args...) //nolint:gosec // Postgres's own programs.
	command.Dir = c.dir
	if err := DropRoot(command); err != nil {
		return err
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func findPrograms(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "Postgres")
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		Missing(t, "Postgres is not installed: initdb is neither on PATH nor where Debian puts it")
	}
	return filepath.Dir(found[len(found)-1])
}

// PooledURL returns the address of a new, empty database behind a PgBouncer in session mode, with its default settings.
func PooledURL(t testing.TB) string {
	t.Helper()
	SkipIfShort(t, "PgBouncer")
	if _, err := exec.LookPath("pgbouncer"); err != nil {
		Missing(t, "pgbouncer is not on PATH")
	}
	address, pooler := Must(url.Parse(PostgresURL(t)))(t), &url.URL{Host: FreeAddress(t)}
	dir := Must(os.MkdirTemp("", "countersign-pgbouncer-"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	settings := fmt.Sprintf("[databases]\n* = host=%s port=%s user=postgres\n[pgbouncer]\nlisten_addr = %s\nlisten_port = %s\nauth_type = any\nunix_socket_dir =\n",
		address.Hostname(), address.Port(), pooler.Hostname(), pooler.Port())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(settings), 0o644)) //nolint:gosec // Another user may run it.
	command := exec.CommandContext(context.WithoutCancel(t.Context()), "pgbouncer", "pgbouncer.ini")
	command.Dir = dir
	require.NoError(t, DropRoot(command))
	require.NoError(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	require.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", pooler.Host)
		return err == nil && connection.Close() == nil
	}, time.Minute, 20*time.Millisecond)
	address.Host = pooler.Host
	return address.String()
}
