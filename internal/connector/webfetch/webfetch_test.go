package webfetch

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Nothing in this file opens a connection.

func TestGuardPassesOnlyPublicAndConfiguredAddresses(t *testing.T) {
	t.Parallel()
	for ip := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
		:: ::1 fe80::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::`) {
		assert.ErrorContains(t, Guard{}.Check(netip.MustParseAddr(ip)), "web_fetch.allowed_networks", ip)
	}
	for ip := range strings.FieldsSeq("172.32.0.1 ::ffff:172.32.0.1 2a00::1") {
		assert.NoError(t, Guard{}.Check(netip.MustParseAddr(ip)), ip)
	}
	office := Guard{[]netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}
	assert.NoError(t, office.Check(netip.MustParseAddr("10.1.2.3")))
	assert.Error(t, office.Check(netip.MustParseAddr("10.2.0.1")))
	assert.Error(t, office.Check(netip.Addr{}))
}

func TestWhichRedirectsStayOnTheHost(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from, to string
		stays    bool
	}{
		{"http://example.org/a", "https://EXAMPLE.org/b", true},
		{"https://example.org", "https://example.org:443/b", true},
		{"https://example.org", "http://example.org", false},
		{"https://example.org", "https://example.org:8443", false},
		{"https://example.org", "https://www.example.org", false},
	} {
		from, err := url.Parse(c.from)
		require.NoError(t, err)
		to, err := redirected(from, c.to)
		require.NoError(t, err)
		assert.Equal(t, c.stays, staysOnHost(from, to), c)
		_, err = redirected(from, "file:///notes")
		assert.ErrorContains(t, err, "not a plain http")
	}
}
