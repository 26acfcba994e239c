package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

// portTries is how often a free port is picked before giving up on one that is free at both loopback addresses.
const portTries = 5

// listen opens an address, which comes first in the result. If it is one of the two that localhost stands for, it opens the other too.
// Passkeys work at localhost, and a browser may try either address: another user who listened at the second would be given the
// sign-in, and could ask for signatures.
func listen(ctx context.Context, address string) ([]net.Listener, error) {
	var config net.ListenConfig
	for try := 1; ; try++ {
		first, err := config.Listen(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		bound, _ := netip.ParseAddrPort(first.Addr().String()) // One that does not parse has no twin.
		v4, v6 := netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()
		twin, isLocalhost := map[netip.Addr]netip.Addr{v4: v6, v6: v4}[bound.Addr()]
		if !isLocalhost {
			return []net.Listener{first}, nil
		}
		second, err := config.Listen(ctx, "tcp", netip.AddrPortFrom(twin, bound.Port()).String())
		if err == nil {
			return []net.Listener{first, second}, nil
		}
		// If no port can be opened there, the machine lacks that address, and nobody else can use it either.
		probe, lacking := config.Listen(ctx, "tcp", netip.AddrPortFrom(twin, 0).String())
		if lacking != nil {
			return []net.Listener{first}, nil //nolint:nilerr // One address is then all that there is.
		}
		_, _ = probe.Close(), first.Close()
		if _, port, _ := net.SplitHostPort(address); port != "0" || try == portTries {
			return nil, fmt.Errorf("browsers would reach another program at localhost: %w", err)
		}
	}
}
