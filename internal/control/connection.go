package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/workflows"
)

// Connection returns the state of the owner's link to Gmail.
func (c *Control) Connection(ctx context.Context, caller domain.Caller) (domain.Connection, error) {
	if err := caller.RequireOwner("see connections"); err != nil {
		return domain.Connection{}, err
	}
	return c.Mail.Connection(ctx, caller.Owner)
}

// BeginConsent returns the address at which the owner gives Google's consent.
func (c *Control) BeginConsent(caller domain.Caller, request domain.ConsentRequest) (domain.Consent, error) {
	if err := caller.RequireOwner("connect Gmail"); err != nil {
		return domain.Consent{}, err
	}
	return c.Mail.BeginConsent(caller.Owner, request)
}

// Connect stores consent, and wakes the runs that were waiting for it.
func (c *Control) Connect(ctx context.Context, caller domain.Caller, request domain.ConnectRequest) (domain.Connection, error) {
	if err := caller.RequireOwner("connect Gmail"); err != nil {
		return domain.Connection{}, err
	}
	if err := c.Mail.Connect(ctx, caller, request); err != nil {
		return domain.Connection{}, err
	}
	waiting, err := c.Store.RunsNeedingConnection(ctx, caller.Owner)
	if err != nil {
		return domain.Connection{}, err
	}
	for _, id := range waiting {
		c.signal(ctx, id, workflows.SignalConnection)
	}
	return c.Mail.Connection(ctx, caller.Owner)
}

// Disconnect forgets and revokes the owner's consent.
func (c *Control) Disconnect(ctx context.Context, caller domain.Caller) (domain.Connection, error) {
	if err := caller.RequireOwner("disconnect Gmail"); err != nil {
		return domain.Connection{}, err
	}
	if err := c.Mail.Disconnect(ctx, caller); err != nil {
		return domain.Connection{}, err
	}
	return c.Mail.Connection(ctx, caller.Owner)
}

// LocalInbox returns the folder from which the caller's local mailbox reads. Only those who look after the server are told its paths.
func (c *Control) LocalInbox(caller domain.Caller) (string, error) {
	if err := caller.RequireServerAdmin("see the server's folders"); err != nil {
		return "", err
	}
	local, err := c.Mail.Local.Of(caller.Owner)
	if err != nil {
		return "", err
	}
	return local.Inbox(), nil
}
