package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// GetServer describes the server and this client's token.
func (c *Client) GetServer(ctx context.Context) (domain.Server, error) {
	return get[domain.Server](ctx, c, "/server")
}

// CreateToken makes a token. Its secret is shown only here.
func (c *Client) CreateToken(ctx context.Context, request domain.TokenRequest) (domain.IssuedToken, error) {
	return post[domain.IssuedToken](ctx, c, "/tokens", request)
}

// ListTokens lists tokens, oldest first.
func (c *Client) ListTokens(ctx context.Context) List[domain.Token] {
	return list[domain.Token](ctx, c, "/tokens", nil)
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, id domain.TokenID) (domain.Token, error) {
	return exchange[domain.Token](ctx, c, http.MethodDelete, at("tokens", id), nil)
}

// CreateSignInLink returns a link that signs one browser in, within ten minutes.
func (c *Client) CreateSignInLink(ctx context.Context) (domain.SignInLink, error) {
	return exchange[domain.SignInLink](ctx, c, http.MethodPost, "/sign-in-links", nil)
}
