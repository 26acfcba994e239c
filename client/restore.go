package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// ReinstateGrant lets a grant that a restore suspended cover later calls.
func (c *Client) ReinstateGrant(ctx context.Context, id domain.GrantID) (domain.Grant, error) {
	return exchange[domain.Grant](ctx, c, http.MethodPost, at("grants", id)+"/reinstate", nil)
}

// ReinstateToken lets an agent token that a restore suspended be used again.
func (c *Client) ReinstateToken(ctx context.Context, id domain.TokenID) (domain.Token, error) {
	return exchange[domain.Token](ctx, c, http.MethodPost, at("tokens", id)+"/reinstate", nil)
}
