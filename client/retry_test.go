package client

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// limiter stands for a server that refuses so many requests, and keeps the body of each.
type limiter struct {
	refusals   int
	retryAfter string
	bodies     []string
}

func (l *limiter) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	reply := httptest.NewRecorder()
	if l.bodies = append(l.bodies, string(body)); len(l.bodies) <= l.refusals {
		reply.Header().Set("Retry-After", l.retryAfter)
		reply.WriteHeader(http.StatusTooManyRequests)
	}
	_, _ = reply.WriteString(`{"code": "rate_limited"}`)
	return reply.Result(), err
}

func (l *limiter) client() *Client {
	c := New("http://127.0.0.1:0", "token")
	c.HTTP.Transport = l
	return c
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	for name, test := range map[string]struct {
		server   limiter
		patience time.Duration
		waited   time.Duration
		requests int
		code     domain.Code
	}{
		"as long as it is told": {limiter{refusals: 2, retryAfter: "20"}, time.Hour, 40 * time.Second, 3, ""},
		"not if it is not told": {limiter{refusals: 2}, time.Hour, 0, 1, domain.CodeRateLimited},
		"not for ever":          {limiter{refusals: 99, retryAfter: "120"}, time.Hour, 4 * time.Minute, 3, domain.CodeRateLimited},
		"until it is stopped":   {limiter{refusals: 99, retryAfter: "20"}, time.Second, time.Second, 1, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), test.patience)
			defer stop()
			began := time.Now()
			_, err := test.server.client().CreateToken(ctx, domain.TokenRequest{Name: "bot"})
			assert.Equal(t, test.code, CodeOf(err), name)
			if test.code == "" {
				assert.Equal(t, ctx.Err(), err, name)
			}
			assert.Equal(t, test.waited, time.Since(began), name)
			assert.Equal(t, strings.Repeat(`{"name":"bot"}`, test.requests), strings.Join(test.server.bodies, ""), name)
		})
	}
}

func TestTheMCPClientWaitsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &limiter{refusals: 1, retryAfter: "3"}
		address, authorized := server.client().MCP()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader("ping"))
		require.NoError(t, err)
		response, err := authorized.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, []string{"ping", "ping"}, server.bodies)
	})
}

func TestAnOutageIsWaitedOutAndARefusalIsNot(t *testing.T) {
	away, refusal := &domain.Problem{Status: http.StatusServiceUnavailable}, &domain.Problem{Status: http.StatusConflict}
	stranger := foreignAnswer{status: http.StatusNotFound}
	for name, test := range map[string]struct {
		fault    error
		faults   int
		patience time.Duration
		waited   time.Duration
		want     error
	}{
		"until the server is back": {away, 4, time.Hour, 2 * time.Second, nil},
		"a reply that is cut off":  {io.ErrUnexpectedEOF, 1, time.Hour, retryDelay, nil},
		"not for ever":             {away, 9999, time.Hour, longestOutage, away},
		"until it is stopped":      {away, 9999, 700 * time.Millisecond, 700 * time.Millisecond, context.DeadlineExceeded},
		"not a refusal":            {refusal, 1, time.Hour, 0, refusal},
		"not a wrong address":      {stranger, 1, time.Hour, 0, stranger},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), test.patience)
			defer stop()
			began, tries := time.Now(), 0
			_, err := persist(ctx, func() (int, error) {
				if tries++; tries <= test.faults {
					return 0, test.fault
				}
				return tries, nil
			})
			assert.Equal(t, test.want, err, name)
			assert.Equal(t, test.waited, time.Since(began), name)
		})
	}
}
