package storetest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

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
	require.NoError(t, dropRoot(command))
	require.NoError(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	require.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", pooler.Host)
		return err == nil && connection.Close() == nil
	}, time.Minute, 20*time.Millisecond)
	address.Host = pooler.Host
	return address.String()
}
