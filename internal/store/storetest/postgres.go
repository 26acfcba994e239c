package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/store"
)

// shared is the one Postgres of a test binary. Each test has its own database in it.
var shared struct {
	once    sync.Once
	address string
	err     error
	stop    func()
}

// PostgresURL returns the address of a new, empty database.
func PostgresURL(t testing.TB) string {
	t.Helper()
	programs := findPrograms()
	if programs == "" {
		Missing(t, "Postgres is not installed: initdb is neither on PATH nor where Debian puts it")
	}
	shared.once.Do(func() { shared.err = start(context.WithoutCancel(t.Context()), programs) })
	require.NoError(t, shared.err)
	url := func(database string) string {
		return "postgres://postgres@" + shared.address + "/" + database + "?sslmode=disable"
	}
	admin, err := pgx.Connect(t.Context(), url("postgres"))
	require.NoError(t, err)
	name := "test_" + store.Random()
	_, err = admin.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, errors.Join(err, admin.Close(t.Context())))
	return url(name)
}

func findPrograms() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return ""
}

func start(ctx context.Context, programs string) error {
	dir, err := os.MkdirTemp("", "countersign-postgres-")
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "data")
	run := func(program string, args ...string) error {
		command := exec.CommandContext(ctx, filepath.Join(programs, program), append([]string{"-D", data}, args...)...) //nolint:gosec // Postgres's own programs.
		command.Dir = dir
		if err := dropRoot(command); err != nil {
			return err
		}
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", program, err, output)
		}
		return nil
	}
	shared.stop = func() { _, _ = run("pg_ctl", "-m", "immediate", "stop"), os.RemoveAll(dir) }
	if err := run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--lc-ctype=C.UTF-8", "--no-sync"); err != nil {
		return err
	}
	probe, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	shared.address = probe.Addr().String()
	_, port, err := net.SplitHostPort(shared.address)
	if err := errors.Join(err, probe.Close()); err != nil {
		return err
	}
	// No test kills Postgres or the machine, so nothing is lost without fsync.
	return run("pg_ctl", "-w", "-l", filepath.Join(dir, "log"), "start",
		"-o", "-h 127.0.0.1 -p "+port+" -c unix_socket_directories= -c fsync=off -c max_connections=500")
}
