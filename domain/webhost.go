package domain

import (
	"net/netip"
	"net/url"
	"strings"
)

// HostPattern is one entry in the owner's list of hosts that may be fetched without asking.
type HostPattern struct {
	host string
	// port is empty for any.
	port       string
	subdomains bool
}

// ParseHostPattern reads example.org, *.example.org or either with a port, also as copied from a browser.
func ParseHostPattern(field, text string) (HostPattern, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	text = strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "http://")
	text, subdomains := strings.CutPrefix(strings.TrimSuffix(text, "/"), "*.")
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	if strings.ContainsAny(text, "/?#") {
		return HostPattern{}, Invalidf(field, "must be a host with no path, since all of a listed host is allowed")
	}
	address, err := url.Parse("http://" + text)
	if err != nil || address.User != nil || text == "" || strings.ContainsAny(text, "*,") {
		return HostPattern{}, Invalidf(field, "must be one host, such as example.org, \"*.example.org\" or example.org:8443")
	}
	host, err := plainHost(address)
	if err != nil {
		return HostPattern{}, Invalidf(field, "%v", err)
	}
	return HostPattern{host, address.Port(), subdomains}, nil
}

// Matches takes an address from ParseWebAddress. *.example.org does not match example.org itself.
func (p HostPattern) Matches(address *url.URL) bool {
	switch {
	case p.port != "" && p.port != WebPort(address):
		return false
	case p.subdomains:
		return strings.HasSuffix(WebHost(address), "."+p.host)
	default:
		return WebHost(address) == p.host
	}
}

// Loopback reports whether a host's name or address means this machine.
func Loopback(host string) bool {
	address, _ := netip.ParseAddr(host) // A name gives the zero address.
	return strings.EqualFold(host, "localhost") || address.Unmap().IsLoopback()
}
