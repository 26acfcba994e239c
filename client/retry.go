package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

// This file sends a request again: while the server is away, and when it has asked for a wait.

const (
	// longestOutage is how long `client.Govern` waits for a server that is away.
	longestOutage = 5 * time.Minute
	retryDelay    = 500 * time.Millisecond
)

// foreignAnswer is a reply from something else, such as a proxy in front of the server.
type foreignAnswer struct {
	server string
	status int
}

func (a foreignAnswer) Error() string {
	return fmt.Sprintf("%s answered %d %s, and not as Countersign would", a.server, a.status, http.StatusText(a.status))
}

// Retryable reports whether an error could be a restart of the server: a failure of the network, or a status of 500 or more.
func Retryable(err error) bool {
	if problem, is := errors.AsType[*domain.Problem](err); is {
		return problem.Status >= http.StatusInternalServerError
	}
	if answer, is := errors.AsType[foreignAnswer](err); is {
		return answer.status >= http.StatusInternalServerError
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF)
}

// Retry makes a request, and repeats it every half second for as long as it fails with an error of which again says
// true. Retryable is the usual choice for again. If the context ends between two tries, Retry returns its error.
// The request must be safe to repeat: a read, or a creation through Once.
func Retry[Reply any](ctx context.Context, again func(error) bool, request func() (Reply, error)) (Reply, error) {
	for {
		reply, err := request()
		if err == nil || !again(err) {
			return reply, err
		}
		if err := sleep(ctx, retryDelay); err != nil {
			return reply, err
		}
	}
}

// persist is Retry until the server answers or has been away too long.
func persist[Reply any](ctx context.Context, request func() (Reply, error)) (Reply, error) {
	lost := sync.OnceValue(time.Now)
	return Retry(ctx, func(err error) bool { return Retryable(err) && time.Since(lost()) < longestOutage }, request)
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// longestThrottle is how long the Go client and the commands wait out a token's rate limit.
const longestThrottle = 5 * time.Minute

// patiently sends a request again whenever the server has refused it for its rate and has said how long to wait.
// Such a request was never read, so that is safe whatever it asks.
func patiently(request *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	for deadline := time.Now().Add(longestThrottle); ; {
		response, err := send(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests {
			return response, err
		}
		seconds, unsaid := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		wait := max(time.Duration(seconds)*time.Second, time.Second)
		if repeatable := request.Body == nil || request.GetBody != nil; unsaid != nil || !repeatable || wait > time.Until(deadline) {
			return response, nil //nolint:nilerr // The refusal is the answer.
		}
		_ = response.Body.Close() // Nothing more is wanted of it.
		if err := sleep(request.Context(), wait); err != nil {
			return nil, err
		}
		if request = request.Clone(request.Context()); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}
