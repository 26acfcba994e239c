package mcp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/throttle"
)

func addressDialer(settings config.MCPServer) (dialer, error) {
	headers, err := settings.Headers()
	return func(*tail) (sdk.Transport, func(), error) {
		life, disconnect := context.WithCancel(context.Background())
		client := &http.Client{
			Transport: &roundTripper{headers: headers, life: life},
			// A redirect would send the call again, and the credentials elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		return &sdk.StreamableClientTransport{Endpoint: settings.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}, disconnect, nil
	}, err
}

// errDenied is an answer that comes before any tool is run.
var errDenied = errors.New("it does not accept our credentials")

// roundTripper sends the HTTP requests of one link. It adds the headers, limits the size of replies, and classifies failures.
type roundTripper struct {
	headers map[string]string
	life    context.Context
}

func (c *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	unwatch := context.AfterFunc(c.life, cancel)
	release := func() { unwatch(); cancel() }

	request = request.Clone(ctx)
	request.GetBody = nil // Without it net/http cannot send the request a second time.
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		release()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, err
		}
		return nil, &outage{cause: err}
	}
	if down := outageOf(response); down != nil && request.Method == http.MethodPost {
		_ = response.Body.Close() // Its status says all that is needed.
		release()
		return nil, down
	}
	if status := response.StatusCode; request.Method == http.MethodPost && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		_ = response.Body.Close()
		release()
		return nil, fmt.Errorf("%w: HTTP %d %s", errDenied, status, http.StatusText(status))
	}
	// The SDK bounds each event of a stream, and no other body.
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	response.Body = body{response.Body, release}
	return response, nil
}

type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// outage is a request to a server's address that the network lost, or that met a status which says to try later.
type outage struct {
	cause error
	// status is zero if there was no reply.
	status  int
	retryAt time.Time
}

func (o *outage) Error() string { return o.cause.Error() }
func (o *outage) Unwrap() error { return o.cause }

// outageOf returns nil for a reply that waiting would not change.
func outageOf(response *http.Response) *outage {
	status := response.StatusCode
	if status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && (status < http.StatusInternalServerError || status == http.StatusNotImplemented) {
		return nil
	}
	return &outage{fmt.Errorf("it answered HTTP %d %s", status, http.StatusText(status)), status, throttle.RetryAt(response.Header)}
}

// statusOf returns the status of the outage inside err, or zero.
func statusOf(err error) int {
	if down, is := errors.AsType[*outage](err); is {
		return down.status
	}
	return 0
}

// unreached gives a code to a failure that came before any tool was called. It is retried if waiting can help. Waiting
// cannot help a refused key, a wrong address, or a program that is missing or has ended without ever answering.
func (s *Server) unreached(err error, what string) error {
	down, isOutage := errors.AsType[*outage](err)
	switch {
	case isOutage && down.status == http.StatusTooManyRequests:
		return &domain.Error{Code: domain.CodeRateLimited, RetryAt: down.retryAt, Message: "the MCP server " + s.settings.Name + " is limiting requests"}
	case isOutage, errors.Is(err, context.DeadlineExceeded), errors.Is(err, errNotSent), s.settings.URL == "" && s.answered.Load():
		return s.unavailable("%s: %s", what, s.explain(err))
	default:
		return s.refusal("%s: %s", what, s.explain(err))
	}
}

func (s *Server) unavailable(format string, args ...any) error {
	service := "the MCP server " + s.settings.Name
	return domain.Unavailablef(service, "%s %s", service, fmt.Sprintf(format, args...))
}
