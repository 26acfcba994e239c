package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// GetPolicy returns the rules that the caller's tenant is under.
func (c *Client) GetPolicy(ctx context.Context) (domain.Policy, error) {
	return get[domain.Policy](ctx, c, "/policy")
}

// SetPolicy replaces the tenant's own rules. If they differ, its unclaimed proposals are void.
func (c *Client) SetPolicy(ctx context.Context, request domain.PolicyRequest) (domain.Policy, error) {
	return send[domain.Policy](ctx, c, http.MethodPut, "/policy", request)
}

// PreviewPolicy checks new rules, and counts the waiting actions that they would void. It changes nothing.
func (c *Client) PreviewPolicy(ctx context.Context, request domain.PolicyRequest) (domain.Impact, error) {
	return post[domain.Impact](ctx, c, "/policy/preview", request)
}
