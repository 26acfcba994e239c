package api

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
)

type profileInput struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"0" doc:"Default: the current one."`
}

type admissionsInput struct {
	Name string `path:"name"`
	domain.PageRequest
}

type rollbackInput struct {
	Name string `path:"name"`
	Idempotent
	Body *domain.RollbackRequest
}

func (a *api) profiles() {
	route(a, post("/profiles", "saveProfile", "Add a profile, or its next version, and admit it").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.ProfileRequest]) (*domain.Profile, error) {
			return a.control.SaveProfile(ctx, caller, in.Key, in.Body)
		})
	route(a, get("/profiles", "listProfiles", "List profiles at their current versions"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Profile], error) {
			return a.control.Profiles(ctx, caller, *in)
		})
	route(a, get("/profiles/{name}", "getProfile", "Read a profile"),
		func(ctx context.Context, caller domain.Caller, in *profileInput) (*domain.Profile, error) {
			return a.control.Profile(ctx, caller, in.Name, in.Version)
		})
	route(a, get("/profiles/{name}/admissions", "listAdmissions", "List who made which version current"),
		func(ctx context.Context, caller domain.Caller, in *admissionsInput) (domain.Page[domain.Admission], error) {
			return a.control.Admissions(ctx, caller, in.Name, in.PageRequest)
		})
	route(a, post("/profiles/{name}/rollback", "rollBackProfile", "Make an earlier version current again"),
		func(ctx context.Context, caller domain.Caller, in *rollbackInput) (*domain.Profile, error) {
			return a.control.RollBack(ctx, caller, in.Key, in.Name, *cmp.Or(in.Body, &domain.RollbackRequest{}))
		})
	route(a, post("/profiles/propose", "proposeProfile", "Propose a profile's next version").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.ProfileProposal]) (*domain.Call, error) {
			return a.control.ProposeProfile(ctx, caller, in.Key, in.Body)
		})
	route(a, post("/profiles/diff", "diffProfile", "Compare a candidate with the version that it would replace; nothing is saved"),
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.ProfileChoice }) (*domain.ProfileDiff, error) {
			return a.control.DiffProfile(ctx, caller, in.Body)
		})
}
