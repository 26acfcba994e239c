package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var profiles = table[domain.Profile]{name: "profiles", noun: "profile", columns: func(p *domain.Profile) []column {
	return []column{fixed("name", &p.Name), fixed("version", &p.Version), fixed("instructions", &p.Instructions),
		fixed("defaults", asJSON(&p.Defaults)), fixed("created_at", asTime(&p.CreatedAt))}
}}

// Profile returns one version of an owner's profile. Version 0 is the newest.
func (q Queries) Profile(ctx context.Context, owner domain.Owner, name string, version int) (*domain.Profile, error) {
	return profiles.get(ctx, q, "WHERE owner_id = $1 AND name = $2 AND CAST($3 AS BIGINT) IN (0, version) ORDER BY version DESC LIMIT 1", owner.UserID, name, version)
}

// Profiles lists an owner's profiles by name, each at its newest version.
func (q Queries) Profiles(ctx context.Context, owner domain.Owner, request domain.PageRequest) (domain.Page[domain.Profile], error) {
	f := ownedBy(owner)
	f.conditions = append(f.conditions, "name > "+f.args.add(request.Cursor),
		"version = (SELECT max(version) FROM profiles newest WHERE newest.owner_id = profiles.owner_id AND newest.name = profiles.name)")
	return page(ctx, q, profiles, f, "name", request.Limit, func(last domain.Profile) string { return last.Name })
}

// AddProfile stores a profile's next version.
func (tx *Tx) AddProfile(ctx context.Context, owner domain.Owner, request domain.ProfileRequest) (version int, err error) {
	if err := tx.lockOwner(ctx, owner); err != nil {
		return 0, err
	}
	profile := domain.Profile{ProfileRequest: request}
	if err := tx.db.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) + 1, "+tx.dialect.now+" FROM profiles WHERE owner_id = $1 AND name = $2",
		owner.UserID, request.Name).Scan(&profile.Version, asTime(&profile.CreatedAt)); err != nil {
		return 0, err
	}
	return profile.Version, profiles.insert(ctx, tx.Queries, &profile, owned(&owner)...)
}
