package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	// longestOutage bounds how long Govern waits for a server that is away.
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
