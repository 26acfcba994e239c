package client

import (
	"context"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// SaveProfile adds a profile, or its next version.
func (c *Client) SaveProfile(ctx context.Context, request domain.ProfileRequest) (domain.Profile, error) {
	return post[domain.Profile](ctx, c, "/profiles", request)
}

// Profile returns one version of a profile. Version 0 is the newest.
func (c *Client) Profile(ctx context.Context, name string, version int) (domain.Profile, error) {
	return get[domain.Profile](ctx, c, at("profiles", name)+"?version="+strconv.Itoa(version))
}

// Profiles lists profiles by name, each at its newest version.
func (c *Client) Profiles(ctx context.Context) List[domain.Profile] {
	return list[domain.Profile](ctx, c, "/profiles", nil)
}
