package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// singleCall is a call that a person makes outside any run. It gets a run of its own, and so the path of any other.
type singleCall struct {
	// item's instructions count as the owner's words, so they must repeat none of a driver's.
	item domain.WorkItemRequest
	// run needs only what is not the default.
	run  domain.RunRequest
	call domain.CallRequest
	// before, if set, can add to the contract.
	before func(*store.RunTx)
}

func (c *Control) admitSingleCall(ctx context.Context, tx *store.Tx, caller domain.Caller, single singleCall) (domain.RunID, error) {
	item, err := nextRevision(ctx, tx, caller, "", single.item, nil)
	if err != nil {
		return "", err
	}
	request := single.run
	request.WorkItemID, request.Driver, request.Tools, request.OutputSchema = item.ID, domain.DriverExternal, []domain.ToolName{single.call.Tool}, nil
	return c.admit(ctx, tx, caller, request, func(run *store.RunTx, item domain.WorkItem) error {
		if single.before != nil {
			single.before(run)
		}
		run.BeginSingleCall(caller.Actor(), item, single.call, c.catalog(caller).StepKind(single.call))
		return nil
	})
}

// startSingleCall starts the run that create returns, and waits a little for its call to be served.
func (c *Control) startSingleCall(ctx context.Context, caller domain.Caller, create func(*store.Tx) (domain.RunID, error)) (*domain.Call, error) {
	run, err := c.start(ctx, caller, create)
	if err != nil {
		return nil, err
	}
	calls, err := c.Store.Calls(ctx, run.ID, domain.PageRequest{})
	if err != nil {
		return nil, err
	}
	return c.awaitCall(ctx, caller, run.ID, calls.Items[0].ID, answerTimeout, served)
}
