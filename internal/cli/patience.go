package cli

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// persist makes a request that is safe to repeat. While a run is followed, it repeats it until the server is back.
func persist[Reply any](ctx context.Context, c *console, request func() (Reply, error)) (Reply, error) {
	lost := false
	reply, err := client.Retry(ctx, func(err error) bool {
		again := c.outage(ctx, err)
		if again && !lost {
			lost = true
			c.progress(time.Now(), "Lost the server; waiting for it to come back")
		}
		return again
	}, request)
	if lost && ctx.Err() == nil {
		c.progress(time.Now(), "The server is back")
	}
	return reply, err
}

// outage reports whether an error is worth waiting out. The server has answered before, so that is anything but its
// own refusal, even the 404 that a proxy gives while it is away.
func (c *console) outage(ctx context.Context, err error) bool {
	problem, answered := errors.AsType[*domain.Problem](err)
	return c.patient && err != nil && ctx.Err() == nil && (!answered || problem.Status >= http.StatusInternalServerError)
}

func (c *console) freshRun(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return persist(ctx, c, func() (domain.Run, error) { return c.api.GetRun(ctx, id) })
}

func (c *console) freshProposal(ctx context.Context, id domain.ProposalID) (domain.Proposal, error) {
	return persist(ctx, c, func() (domain.Proposal, error) { return c.api.GetProposal(ctx, id) })
}

func (c *console) freshQuestion(ctx context.Context, id domain.QuestionID) (domain.Question, error) {
	return persist(ctx, c, func() (domain.Question, error) { return c.api.GetQuestion(ctx, id) })
}
