package api

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

type grantsInput struct {
	domain.GrantFilter
	domain.PageRequest
}

func (a *api) grants() {
	route(a, post("/grants", "createGrant", "Allow later calls that fit a condition").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.GrantRequest]) (*domain.Grant, error) {
			return a.control.CreateGrant(ctx, caller, in.Key, in.Body)
		})
	route(a, post("/grants/preview", "previewGrant", "See which past proposals a grant would have covered"),
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.GrantRequest }) (domain.GrantPreview, error) {
			return a.control.PreviewGrant(ctx, caller, in.Body)
		})
	route(a, get("/proposals/{id}/suggested-grant", "suggestGrant", "Get a request for a grant that allows the like of a proposal"), byID(a.control.SuggestGrant))
	route(a, get("/grants", "listGrants", "List grants, newest first"),
		func(ctx context.Context, caller domain.Caller, in *grantsInput) (domain.Page[domain.Grant], error) {
			return a.control.Grants(ctx, caller, in.GrantFilter, in.PageRequest)
		})
	route(a, get("/grants/{id}", "getGrant", "Read a grant"), byID(a.control.Grant))
	route(a, post("/grants/{id}/reinstate", "reinstateGrant", "Let a grant that a restore suspended cover calls again"), byID(a.control.ReinstateGrant))
	route(a, operation{method: http.MethodDelete, path: "/grants/{id}", id: "revokeGrant", summary: "Revoke a grant"}, byID(a.control.RevokeGrant))
}
