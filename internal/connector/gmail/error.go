package gmail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/throttle"
)

var (
	// errEmptyReply is a 2xx that lacks what was asked for.
	errEmptyReply = errors.New("empty reply")
	retryAfter    = regexp.MustCompile(`Retry after (\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)
)

// readError codes the failure of a call that changes nothing.
func readError(err error, token *oauth2.Token) error {
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return unavailable("cannot reach Gmail: %s", whyNoReply(err))
	}
	if err := accessError(reply, token); err != nil {
		return err
	}
	code := domain.CodeBadReply
	switch {
	case isOutage(reply.Code):
		return unavailable("%s", replyMessage(reply, token))
	case reply.Code == http.StatusNotFound:
		code = domain.CodeNotFound
	case reply.Code == http.StatusForbidden:
		code = domain.CodeRefused
	// Gmail is reported to answer a sound request with failedPrecondition now and then, and a switched-off mailbox always.
	case reply.Code == http.StatusBadRequest && !hasReason(reply, "failedPrecondition"):
		code = domain.CodeInvalid
	}
	return domain.Errorf(code, "%s", replyMessage(reply, token))
}

func isOutage(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout
}

func unavailable(format string, args ...any) error {
	return domain.Unavailablef("Gmail", format, args...)
}

// accessError codes the replies that turn any request away unread, and is nil for the rest.
func accessError(reply *googleapi.Error, token *oauth2.Token) error {
	forbidden := reply.Code == http.StatusForbidden
	switch {
	case reply.Code == http.StatusTooManyRequests,
		forbidden && hasReason(reply, "rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded"):
		return rateLimited(retryTime(reply.Header, reply.Message), replyMessage(reply, token))
	case reply.Code == http.StatusUnauthorized, lacksScope(reply):
		return domain.Errorf(domain.CodeConnectionNeeded, "connect Gmail again: %s", replyMessage(reply, token))
	}
	return nil
}

func lacksScope(err error) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	return ok && reply.Code == http.StatusForbidden &&
		(hasReason(reply, "insufficientPermissions") || strings.Contains(reply.Body, "ACCESS_TOKEN_SCOPE_INSUFFICIENT"))
}

func isUnauthorized(err error) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	return ok && reply.Code == http.StatusUnauthorized
}

func hasReason(reply *googleapi.Error, reasons ...string) bool {
	return slices.ContainsFunc(reply.Errors, func(item googleapi.ErrorItem) bool { return slices.Contains(reasons, item.Reason) })
}

func rateLimited(retryAt time.Time, message string) error {
	return &domain.Error{Code: domain.CodeRateLimited, Message: message, RetryAt: retryAt}
}

// retryTime is zero if neither the header nor the message gives one.
func retryTime(header http.Header, message string) time.Time {
	if at := throttle.RetryAt(header); !at.IsZero() {
		return at
	}
	if match := retryAfter.FindStringSubmatch(message); match != nil {
		if at, err := time.Parse(time.RFC3339, match[1]); err == nil {
			return at
		}
	}
	return time.Time{}
}

// replyMessage gives Gmail's reason, short and without the one secret that the request carried.
func replyMessage(reply *googleapi.Error, token *oauth2.Token) string {
	reason := cmp.Or(reply.Message, http.StatusText(reply.Code))
	if len(reply.Errors) > 0 && reply.Errors[0].Reason != "" {
		reason = reply.Errors[0].Reason + ": " + reason
	}
	reason = strings.NewReplacer(token.AccessToken, "[token]", "\x00", "").Replace(reason)
	return fmt.Sprintf("Gmail answered HTTP %d: %.400s", reply.Code, reason)
}

// whyNoReply says why there was no reply, and quotes only errors that cannot hold a request's content.
func whyNoReply(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "timed out"
	}
	if errors.Is(err, context.Canceled) {
		return "cancelled"
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate.Error()
	}
	return "no readable reply"
}
