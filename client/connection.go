package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// GetGmail returns the state of the Gmail connection.
func (c *Client) GetGmail(ctx context.Context) (domain.Connection, error) {
	return get[domain.Connection](ctx, c, "/connections/gmail")
}

// BeginGmailConsent returns the address at which the owner gives consent.
func (c *Client) BeginGmailConsent(ctx context.Context, request domain.ConsentRequest) (domain.Consent, error) {
	return post[domain.Consent](ctx, c, "/connections/gmail/consent", request)
}

// ConnectGmail finishes a consent, or imports one given elsewhere.
func (c *Client) ConnectGmail(ctx context.Context, request domain.ConnectRequest) (domain.Connection, error) {
	return send[domain.Connection](ctx, c, http.MethodPut, "/connections/gmail", request)
}

// DisconnectGmail forgets and revokes the consent.
func (c *Client) DisconnectGmail(ctx context.Context) (domain.Connection, error) {
	return exchange[domain.Connection](ctx, c, http.MethodDelete, "/connections/gmail", nil)
}
