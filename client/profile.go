package client

import (
	"context"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// SaveProfile adds a profile, or its next version, and admits it.
func (c *Client) SaveProfile(ctx context.Context, request domain.ProfileRequest) (domain.Profile, error) {
	return post[domain.Profile](ctx, c, "/profiles", request)
}

// GetProfile returns one version of a profile. Version 0 is the current one.
func (c *Client) GetProfile(ctx context.Context, name string, version int) (domain.Profile, error) {
	return get[domain.Profile](ctx, c, at("profiles", name)+"?version="+strconv.Itoa(version))
}

// ListProfiles lists profiles by name, each at its current version.
func (c *Client) ListProfiles(ctx context.Context) List[domain.Profile] {
	return list[domain.Profile](ctx, c, "/profiles", nil)
}

// ProposeProfile proposes a profile's next version. The call names the proposal.
func (c *Client) ProposeProfile(ctx context.Context, request domain.ProfileProposal) (domain.Call, error) {
	return post[domain.Call](ctx, c, "/profiles/propose", request)
}

// DiffProfile compares a candidate with the version that it would replace. It saves nothing.
func (c *Client) DiffProfile(ctx context.Context, candidate domain.ProfileChoice) (domain.ProfileDiff, error) {
	return post[domain.ProfileDiff](ctx, c, "/profiles/diff", candidate)
}

// RollBackProfile makes an earlier version of a profile the current one again.
func (c *Client) RollBackProfile(ctx context.Context, name string, request domain.RollbackRequest) (domain.Profile, error) {
	return post[domain.Profile](ctx, c, at("profiles", name)+"/rollback", request)
}

// ListAdmissions lists, in order, who made which version of a profile current.
func (c *Client) ListAdmissions(ctx context.Context, name string) List[domain.Admission] {
	return list[domain.Admission](ctx, c, at("profiles", name)+"/admissions", nil)
}
