package client

import (
	"context"
	"net/url"
	"time"

	"github.com/countersign/countersign/domain"
)

// ListTools lists the tools that the token may give a run.
func (c *Client) ListTools(ctx context.Context) List[domain.Tool] {
	return list[domain.Tool](ctx, c, "/tools", nil)
}

// SubmitCall calls a tool as the external driver of a run. It waits up to 10 s for the call to be served.
func (c *Client) SubmitCall(ctx context.Context, run domain.RunID, request domain.CallRequest) (domain.Call, error) {
	return post[domain.Call](ctx, c, at("runs", run)+"/calls", request)
}

// GetCall returns a call, first waiting up to the given time, and at most five minutes, for it to settle or become claimable.
func (c *Client) GetCall(ctx context.Context, run domain.RunID, id domain.CallID, wait time.Duration) (domain.Call, error) {
	return get[domain.Call](ctx, c, at("runs", run)+at("calls", id)+"?wait="+url.QueryEscape(wait.String()))
}

// ListCalls lists the calls of a run in order.
func (c *Client) ListCalls(ctx context.Context, run domain.RunID) List[domain.Call] {
	return list[domain.Call](ctx, c, at("runs", run)+"/calls", nil)
}
