package main

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNobodyElseCanListenAtTheServersLocalhost(t *testing.T) {
	t.Parallel()
	var config net.ListenConfig
	other, err := config.Listen(t.Context(), "tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback address")
	}
	defer func() { _ = other.Close() }()
	portOf := func(listener net.Listener) string {
		_, port, err := net.SplitHostPort(listener.Addr().String())
		require.NoError(t, err)
		return port
	}
	_, err = listen(t.Context(), "127.0.0.1:"+portOf(other))
	require.Error(t, err)

	ours, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	require.Len(t, ours, 2)
	assert.Equal(t, "[::1]:"+portOf(ours[0]), ours[1].Addr().String())
	for _, listener := range ours {
		assert.NoError(t, listener.Close())
	}
}
