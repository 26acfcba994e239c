package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/workflows"
)

func (c *Control) connections(caller domain.Caller) *connection.Manager {
	return c.Connections.Within(caller.Tenant)
}

// ListConnections lists the server's providers, with the state of the caller's connection to each.
func (c *Control) ListConnections(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Connection], error) {
	if err := caller.RequireOwner("see connections"); err != nil {
		return domain.Page[domain.Connection]{}, err
	}
	all, err := c.connections(caller).List(ctx, caller.Owner)
	if err != nil {
		return domain.Page[domain.Connection]{}, err
	}
	return pageOf(all, page, func(one domain.Connection) string { return string(one.Provider) })
}

// Connection returns the state of the caller's connection to a provider.
func (c *Control) Connection(ctx context.Context, caller domain.Caller, provider domain.Provider) (domain.Connection, error) {
	if err := caller.RequireOwner("see connections"); err != nil {
		return domain.Connection{}, err
	}
	return c.connections(caller).Get(ctx, caller.Owner, provider)
}

// BeginConsent returns the address at which the caller gives consent to a provider that uses OAuth.
func (c *Control) BeginConsent(ctx context.Context, caller domain.Caller, provider domain.Provider, request domain.ConsentRequest) (domain.Consent, error) {
	if err := caller.RequireOwner("connect an account"); err != nil {
		return domain.Consent{}, err
	}
	return c.connections(caller).BeginConsent(ctx, caller.Owner, provider, request, c.PublicURL)
}

// Connect stores a credential, and wakes the runs that were waiting for it. The provider gets the request as JSON.
func (c *Control) Connect(ctx context.Context, caller domain.Caller, provider domain.Provider, request any) (domain.Connection, error) {
	if err := caller.RequireOwner("connect an account"); err != nil {
		return domain.Connection{}, err
	}
	// Another mail account voids what was allowed for the old one. An MCP server does not say which account was signed in to,
	// so after a lapsed sign-in the person's grants and approvals pass to whichever it is.
	if known, missing := c.connections(caller).Provider(provider); missing == nil && known.OAuth != nil && known.OpenMail == nil {
		if err := c.confirmChange(ctx, caller, "Let the agent use the account that you have just signed in to", request, Detail{"At", provider.Title()}); err != nil {
			return domain.Connection{}, err
		}
	}
	if err := c.connections(caller).Connect(ctx, caller, provider, request); err != nil {
		return domain.Connection{}, err
	}
	waiting, err := c.Store.RunsToReconnect(ctx, caller.Owner)
	if err != nil {
		return domain.Connection{}, err
	}
	for _, id := range waiting {
		c.signal(ctx, id, workflows.SignalConnection)
	}
	return c.connections(caller).Get(ctx, caller.Owner, provider)
}

// Disconnect forgets and revokes the caller's credential for a provider.
func (c *Control) Disconnect(ctx context.Context, caller domain.Caller, provider domain.Provider) (domain.Connection, error) {
	if err := caller.RequireOwner("disconnect an account"); err != nil {
		return domain.Connection{}, err
	}
	if err := c.connections(caller).Disconnect(ctx, caller, provider); err != nil {
		return domain.Connection{}, err
	}
	return c.connections(caller).Get(ctx, caller.Owner, provider)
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
