package webfetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// failed ends the call for good. A passing error would send the address again, and hold up a run over someone else's site.
func failed(address *url.URL, format string, args ...any) error {
	return domain.Errorf(domain.CodeRefused, "%s %s", webaddress.Host(address), fmt.Sprintf(format, args...))
}

// unreachable never quotes the other side, whose words belong only in a result, where they count as untrusted.
func unreachable(address *url.URL, err error) error {
	if guarded, ok := errors.AsType[*domain.Error](err); ok {
		return failed(address, "was not contacted: %s", guarded.Message)
	}
	switch {
	case errors.Is(err, context.Canceled):
		// Only a read can be cancelled, as when its worker stops.
		return domain.Errorf(domain.CodeUnavailable, "the fetch was interrupted")
	case errors.Is(err, context.DeadlineExceeded):
		return failed(address, "did not answer in full within %s", fetchTimeout)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return failed(address, "was not found in DNS")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed(address, "has a certificate that is expired, untrusted or for another name")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return failed(address, "cannot be reached: %v", network.Err)
	}
	return failed(address, "gave no complete answer, though it may have received the address")
}
