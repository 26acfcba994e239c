package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// Server describes the server and this client's token.
func (c *Client) Server(ctx context.Context) (domain.Server, error) {
	return get[domain.Server](ctx, c, "/server")
}

// IssueToken makes a token. Its secret is shown only here.
func (c *Client) IssueToken(ctx context.Context, request domain.TokenRequest) (domain.IssuedToken, error) {
	return post[domain.IssuedToken](ctx, c, "/tokens", request)
}

// Tokens lists tokens, oldest first.
func (c *Client) Tokens(ctx context.Context) List[domain.Token] {
	return list[domain.Token](ctx, c, "/tokens", nil)
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, id domain.TokenID) (domain.Token, error) {
	return exchange[domain.Token](ctx, c, http.MethodDelete, at("tokens", id), nil)
}

// SignInLink returns a link that signs one browser in, within ten minutes.
func (c *Client) SignInLink(ctx context.Context) (domain.SignInLink, error) {
	return exchange[domain.SignInLink](ctx, c, http.MethodPost, "/sign-in-links", nil)
}
