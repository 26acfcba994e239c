package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// ListConnections lists the server's providers, with the state of the caller's connection to each.
func (c *Client) ListConnections(ctx context.Context) List[domain.Connection] {
	return list[domain.Connection](ctx, c, "/connections", nil)
}

// GetConnection returns the state of the connection to a provider, and says how to connect.
func (c *Client) GetConnection(ctx context.Context, provider domain.Provider) (domain.Connection, error) {
	return get[domain.Connection](ctx, c, at("connections", provider))
}

// BeginConsent returns the address at which the owner gives consent to a provider that has no fields.
func (c *Client) BeginConsent(ctx context.Context, provider domain.Provider, request domain.ConsentRequest) (domain.Consent, error) {
	return post[domain.Consent](ctx, c, at("connections", provider)+"/consent", request)
}

// Connect connects an account. The request is a map or struct with the provider's fields, or a domain.ConnectRequest if it has none.
func (c *Client) Connect(ctx context.Context, provider domain.Provider, request any) (domain.Connection, error) {
	return send[domain.Connection](ctx, c, http.MethodPut, at("connections", provider), request)
}

// Disconnect forgets and revokes the credential for a provider.
func (c *Client) Disconnect(ctx context.Context, provider domain.Provider) (domain.Connection, error) {
	return exchange[domain.Connection](ctx, c, http.MethodDelete, at("connections", provider), nil)
}

// GetGmail returns the state of the Gmail connection.
func (c *Client) GetGmail(ctx context.Context) (domain.Connection, error) {
	return c.GetConnection(ctx, "gmail")
}

// BeginGmailConsent returns the address at which the owner gives consent.
func (c *Client) BeginGmailConsent(ctx context.Context, request domain.ConsentRequest) (domain.Consent, error) {
	return c.BeginConsent(ctx, "gmail", request)
}

// ConnectGmail finishes a consent, or imports one given elsewhere.
func (c *Client) ConnectGmail(ctx context.Context, request domain.ConnectRequest) (domain.Connection, error) {
	return c.Connect(ctx, "gmail", request)
}

// DisconnectGmail forgets and revokes the consent.
func (c *Client) DisconnectGmail(ctx context.Context) (domain.Connection, error) {
	return c.Disconnect(ctx, "gmail")
}
