// Package webaddress reads web addresses and lists of hosts, so that the host that a person sees is the host that is reached.
package webaddress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/countersign/countersign/domain"
)

// maxWebAddressBytes is the size of a web address.
const maxWebAddressBytes = 8000

var (
	hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)
	// Resolvers read a name that ends in a number as an IPv4 address, in octal, hex or fewer than four parts.
	endsInNumber = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
)

// Parse reads an http or https address. It refuses every spelling in which
// the host that a person reads could differ from the host that is reached.
func Parse(field, text string) (*url.URL, error) {
	if len(text) > maxWebAddressBytes {
		return nil, domain.Invalidf(field, "is %d bytes long; the limit is %d", len(text), maxWebAddressBytes)
	}
	for _, r := range text {
		if r == '\\' || r == ' ' || !unicode.IsPrint(r) {
			return nil, domain.Invalidf(field, "must not contain %+q; remove it, or write it as %s", r, url.PathEscape(string(r)))
		}
	}
	address, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, domain.Invalidf(field, "is not a web address: %v", errors.Unwrap(err))
	case address.Scheme != "http" && address.Scheme != "https", address.Host == "":
		return nil, domain.Invalidf(field, "must start with https:// or http:// and a host")
	case address.User != nil:
		return nil, domain.Invalidf(field, "must not have a user name or password before its host")
	}
	host, err := plainHost(address)
	if err != nil {
		return nil, domain.Invalidf(field, "%v", err)
	}
	if strings.ContainsFunc(address.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, domain.Invalidf(field, "has a host outside ASCII, which could pass for another; write it as %s", host)
	}
	return address, nil
}

// plainHost checks an address's host and port, and returns the host as Host would for its ASCII form.
func plainHost(address *url.URL) (string, error) {
	if port := address.Port(); port != "" {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || port[0] == '0' {
			return "", errors.New("must have a port from 1 to 65535")
		}
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && ip.Zone() == "" && !ip.Is4In6() {
		return ip.String(), nil
	}
	host, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(address.Hostname())
	host = strings.TrimSuffix(host, ".")
	if err != nil || !hostName.MatchString(host) || endsInNumber.MatchString(host) {
		return "", fmt.Errorf("has the host %+q, which is neither a name nor an IP address in its usual form", domain.Excerpt(address.Hostname(), 100))
	}
	return host, nil
}

// Host returns the host of an address from Parse, in its one spelling and without the port.
func Host(address *url.URL) string {
	host, _ := plainHost(address) // Parse has checked it.
	return host
}

// Port returns the port that an address reaches.
func Port(address *url.URL) string {
	switch {
	case address.Port() != "":
		return address.Port()
	case address.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}

// Origin returns the scheme, host and port of an address from Parse, as a browser spells them.
func Origin(address *url.URL) string {
	return address.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(Host(address), Port(address)), ":"+Port(&url.URL{Scheme: address.Scheme}))
}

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
		return HostPattern{}, domain.Invalidf(field, "must be a host with no path, since all of a listed host is allowed")
	}
	address, err := url.Parse("http://" + text)
	if err != nil || address.User != nil || text == "" || strings.ContainsAny(text, "*,") {
		return HostPattern{}, domain.Invalidf(field, "must be one host, such as example.org, \"*.example.org\" or example.org:8443")
	}
	host, err := plainHost(address)
	if err != nil {
		return HostPattern{}, domain.Invalidf(field, "%v", err)
	}
	return HostPattern{host, address.Port(), subdomains}, nil
}

// Matches takes an address from Parse. *.example.org does not match example.org itself.
func (p HostPattern) Matches(address *url.URL) bool {
	switch {
	case p.port != "" && p.port != Port(address):
		return false
	case p.subdomains:
		return strings.HasSuffix(Host(address), "."+p.host)
	default:
		return Host(address) == p.host
	}
}

// Loopback reports whether a host's name or address means this machine.
func Loopback(host string) bool {
	address, _ := netip.ParseAddr(host) // A name gives the zero address.
	return strings.EqualFold(host, "localhost") || address.Unmap().IsLoopback()
}
