package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
)

// StartSample puts the sample mail in the caller's local mailbox and starts the sample task on it.
// With no model, it makes the demo's prepared calls as an external driver.
func (c *Control) StartSample(ctx context.Context, caller domain.Caller, key Key) (*domain.Run, error) {
	if err := caller.RequireOwner("start the sample task"); err != nil {
		return nil, err
	}
	connected, err := c.Connections.MailConnection(ctx, caller.Owner)
	if err != nil {
		return nil, err
	}
	if connected != nil {
		return nil, domain.Errorf(domain.CodeWrongState, "the sample task is for the local mailbox, and you use %s", connected.Provider.Title())
	}
	local, err := c.Mail.Local.Of(caller.Owner)
	if err != nil {
		return nil, err
	}
	if err := demo.Deliver(local.Inbox()); err != nil {
		return nil, err
	}
	work := Work{Item: demo.Task(), Run: domain.RunRequest{Driver: domain.DriverAgent}}
	if len(c.Models()) > 0 {
		return c.StartWork(ctx, caller, key, work)
	}
	work.Run.Driver, work.Item.Title = domain.DriverExternal, work.Item.Title+" (a prepared draft, no model)"
	run, err := c.StartWork(ctx, caller, key, work)
	if err != nil {
		return nil, err
	}
	_, err = demo.Propose(func(request domain.CallRequest) (domain.Call, error) {
		request.Key = string(request.Tool) // So that a repeated request repeats no call.
		call, err := c.Submit(context.WithoutCancel(ctx), caller, "", run.ID, request)
		return *cmp.Or(call, &domain.Call{}), err
	})
	return run, err
}
