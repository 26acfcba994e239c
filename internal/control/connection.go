package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/workflows"
)

// ListConnections lists the server's providers, with the state of the caller's connection to each.
func (c *Control) ListConnections(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Connection], error) {
	if err := caller.RequireOwner("see connections"); err != nil {
		return domain.Page[domain.Connection]{}, err
	}
	all, err := c.Connections.List(ctx, caller.Owner)
	if err != nil {
		return domain.Page[domain.Connection]{}, err
	}
	return pageOf(all, page, func(connection domain.Connection) string { return string(connection.Provider) })
}

// Connection returns the state of the caller's connection to a provider.
func (c *Control) Connection(ctx context.Context, caller domain.Caller, provider domain.Provider) (domain.Connection, error) {
	if err := caller.RequireOwner("see connections"); err != nil {
		return domain.Connection{}, err
	}
	return c.Connections.Get(ctx, caller.Owner, provider)
}

// BeginConsent returns the address at which the caller gives consent to a provider that uses OAuth.
func (c *Control) BeginConsent(_ context.Context, caller domain.Caller, provider domain.Provider, request domain.ConsentRequest) (domain.Consent, error) {
	if err := caller.RequireOwner("connect an account"); err != nil {
		return domain.Consent{}, err
	}
	return c.Connections.BeginConsent(caller.Owner, provider, request)
}

// Connect stores a credential, and wakes the runs that were waiting for it. The provider gets the request as JSON.
func (c *Control) Connect(ctx context.Context, caller domain.Caller, provider domain.Provider, request any) (domain.Connection, error) {
	if err := caller.RequireOwner("connect an account"); err != nil {
		return domain.Connection{}, err
	}
	if err := c.Connections.Connect(ctx, caller, provider, request); err != nil {
		return domain.Connection{}, err
	}
	waiting, err := c.Store.RunsToReconnect(ctx, caller.Owner)
	if err != nil {
		return domain.Connection{}, err
	}
	for _, id := range waiting {
		c.signal(ctx, id, workflows.SignalConnection)
	}
	return c.Connections.Get(ctx, caller.Owner, provider)
}

// Disconnect forgets and revokes the caller's credential for a provider.
func (c *Control) Disconnect(ctx context.Context, caller domain.Caller, provider domain.Provider) (domain.Connection, error) {
	if err := caller.RequireOwner("disconnect an account"); err != nil {
		return domain.Connection{}, err
	}
	if err := c.Connections.Disconnect(ctx, caller, provider); err != nil {
		return domain.Connection{}, err
	}
	return c.Connections.Get(ctx, caller.Owner, provider)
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
