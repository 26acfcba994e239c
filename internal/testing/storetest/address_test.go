//go:build unix

package storetest

import (
	"net"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A child has a copy of each of its parent's sockets from its fork until its program starts.
func TestAFreeAddressCanBeUsedAtOnceWhileProgramsStart(t *testing.T) {
	var starting sync.WaitGroup
	t.Cleanup(starting.Wait)
	starting.Go(func() {
		for t.Context().Err() == nil {
			_ = exec.CommandContext(t.Context(), "true").Run()
		}
	})
	for range 1000 {
		listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", FreeAddress(t)))(t)
		require.NoError(t, listener.Close())
	}
}

func TestAFreeAddressIsGivenOutOnceThoughNothingListensOnIt(t *testing.T) {
	given := map[string]bool{}
	for range 1000 {
		address := FreeAddress(t)
		require.False(t, given[address], address)
		given[address] = true
	}
}
