package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// CreateGrant allows later calls that fit a condition.
func (c *Client) CreateGrant(ctx context.Context, request domain.GrantRequest) (domain.Grant, error) {
	return post[domain.Grant](ctx, c, "/grants", request)
}

// PreviewGrant says which past proposals a grant would have covered. It saves nothing.
func (c *Client) PreviewGrant(ctx context.Context, request domain.GrantRequest) (domain.GrantPreview, error) {
	return post[domain.GrantPreview](ctx, c, "/grants/preview", request)
}

// SuggestGrant returns a request for a grant that allows the like of a proposal.
func (c *Client) SuggestGrant(ctx context.Context, id domain.ProposalID) (domain.GrantRequest, error) {
	return get[domain.GrantRequest](ctx, c, at("proposals", id)+"/suggested-grant")
}

// GetGrant returns a grant.
func (c *Client) GetGrant(ctx context.Context, id domain.GrantID) (domain.Grant, error) {
	return get[domain.Grant](ctx, c, at("grants", id))
}

// ListGrants lists grants, newest first.
func (c *Client) ListGrants(ctx context.Context, filter domain.GrantFilter) List[domain.Grant] {
	return list[domain.Grant](ctx, c, "/grants", map[string]string{"status": string(filter.Status), "tool": string(filter.Tool)})
}

// RevokeGrant ends a grant. What it had covered, and has not been claimed, waits for the owner again.
func (c *Client) RevokeGrant(ctx context.Context, id domain.GrantID) (domain.Grant, error) {
	return exchange[domain.Grant](ctx, c, http.MethodDelete, at("grants", id), nil)
}
