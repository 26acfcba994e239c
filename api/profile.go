package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

type profileInput struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"0" doc:"Default: the newest."`
}

func (a *api) profiles() {
	route(a, post("/profiles", "saveProfile", "Add a profile, or its next version").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.ProfileRequest]) (*domain.Profile, error) {
			return a.control.SaveProfile(ctx, caller, in.Key, in.Body)
		})
	route(a, get("/profiles", "listProfiles", "List profiles at their newest versions"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Profile], error) {
			return a.control.Profiles(ctx, caller, *in)
		})
	route(a, get("/profiles/{name}", "getProfile", "Read a profile"),
		func(ctx context.Context, caller domain.Caller, in *profileInput) (*domain.Profile, error) {
			return a.control.Profile(ctx, caller, in.Name, in.Version)
		})
}
