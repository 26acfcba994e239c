package config

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// WebFetch holds the settings of web_fetch.
type WebFetch struct {
	// AllowedHosts are the hosts that need no approval. `example.org` is that host on any port, `example.org:8443` on that port, and
	// `"*.example.org"` every name below it. Such a host can learn all that a run has read. Default: none.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// AllowedNetworks are the IP addresses and networks, such as 192.168.1.0/24, that may be reached although they are not public. Default: none.
	AllowedNetworks []string `yaml:"allowed_networks"`
}

// Hosts returns AllowedHosts, parsed.
func (w WebFetch) Hosts() ([]webaddress.HostPattern, error) {
	return parseEach("web_fetch.allowed_hosts", w.AllowedHosts, webaddress.ParseHostPattern)
}

// Networks returns AllowedNetworks, parsed.
func (w WebFetch) Networks() ([]netip.Prefix, error) {
	return parseEach("web_fetch.allowed_networks", w.AllowedNetworks, parseNetwork)
}

func (w WebFetch) check() error {
	_, hostsErr := w.Hosts()
	_, networksErr := w.Networks()
	return domain.FirstError(hostsErr, networksErr)
}

func parseEach[T any](field string, texts []string, parse func(field, text string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(fmt.Sprintf("%s[%d]", field, i), text); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func parseNetwork(field, text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, domain.Invalidf(field, "must be an IP address or a network, such as 127.0.0.1 or 192.168.1.0/24, and not a name")
	}
	return network.Masked(), nil
}
