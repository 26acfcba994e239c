package storetest

import (
	"math/rand/v2"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// FreeAddress returns a loopback address for a server that starts later or may be restarted.
// No other test gets it before this one ends. Its port is below those that the system hands out.
//
// The near end of a connection holds the port. A listener cannot even probe it, since a child
// that is forked meanwhile keeps a copy, which would turn the server away.
func FreeAddress(t testing.TB) string {
	t.Helper()
	farEnd := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = farEnd.Close() })
	for tries := 1; ; tries++ {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 12000 + rand.IntN(20000)}} //nolint:gosec // Any port will do.
		holder, err := dialer.DialContext(t.Context(), "tcp", farEnd.Addr().String())
		if err == nil || tries == 100 {
			require.NoError(t, err)
			t.Cleanup(func() { _ = holder.Close() })
			require.NoError(t, Must(holder.(*net.TCPConn).SyscallConn())(t).Control(func(socket uintptr) { err = admitServers(socket) }))
			require.NoError(t, err)
			return holder.LocalAddr().String()
		}
	}
}
