package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// SubmitAlone makes a call, which must have a key, in a run of its own. It is safe to repeat: one token always gets the same run for a key.
// Read the call through that run, and finish the run once the call has settled.
func (c *Client) SubmitAlone(ctx context.Context, request domain.CallRequest) (run domain.RunID, call domain.Call, err error) {
	if request.Key == "" {
		return "", call, errNoKey
	}
	for {
		started, err := c.ownRun(ctx, request, run)
		if err != nil {
			return "", call, err
		}
		run = started.ID
		call, err = c.SubmitCall(ctx, run, request)
		switch {
		case CodeOf(err) == domain.CodeWrongState && started.Status.Ended():
			continue // An earlier try was refused and closed that run, so the key is still free.
		case err != nil && !Retryable(err):
			_, _ = c.FinishRun(ctx, run, domain.FinishRequest{}) // Refused if the run has an open call, which is as it should be.
		case err == nil && call.RunID != run:
			_, _ = c.FinishRun(ctx, run, domain.FinishRequest{})
			// If an earlier try started the call's run, that is the one left to finish.
			if first, err := c.GetRun(ctx, call.RunID); err == nil && first.Contract.RequestID == started.Contract.RequestID {
				run = first.ID
			}
		}
		return run, call, err
	}
}

var errNoKey = domain.Invalidf("key", "is required, so that a repeat can be told from a new call")

func (c *Client) ownRun(ctx context.Context, request domain.CallRequest, after domain.RunID) (domain.Run, error) {
	deed := string(request.KeyHash(""))
	name := deed + string(after)
	// The instructions can count as the owner's words, so they repeat none of the arguments.
	item, err := c.Once("item-"+name).CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Call " + string(request.Tool), Instructions: "Make one call."})
	if err != nil {
		return domain.Run{}, err
	}
	return c.Once("run-"+name).StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal,
		RequestID: deed, SingleCall: true, Tools: []domain.ToolName{request.Tool}})
}
