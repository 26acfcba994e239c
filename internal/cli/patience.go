package cli

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/countersign/countersign/domain"
)

const retryDelay = 500 * time.Millisecond

// persist makes a request that is safe to repeat. While a run is followed, it repeats it until the server is back.
func persist[Reply any](ctx context.Context, c *console, request func() (Reply, error)) (Reply, error) {
	for {
		reply, err := request()
		if !c.outage(ctx, err) {
			return reply, err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
	}
}

// outage reports whether an error is worth waiting out. It says when the server goes, and when it is back.
func (c *console) outage(ctx context.Context, err error) bool {
	if !c.patient || ctx.Err() != nil {
		return false
	}
	problem, answered := errors.AsType[*domain.Problem](err)
	lost := err != nil && (!answered || problem.Status >= http.StatusInternalServerError)
	switch {
	case lost && !c.lost:
		c.progress(time.Now(), "Lost the server. Nothing of the run is lost; waiting for it to come back")
	case !lost && c.lost:
		c.progress(time.Now(), "The server is back")
	}
	c.lost = lost
	return lost
}
