package api

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

func (a *api) policy() {
	route(a, get("/policy", "getPolicy", "Read the server's rules and the tenant's own"),
		func(ctx context.Context, caller domain.Caller, _ *none) (*domain.Policy, error) {
			return a.control.Policy(ctx, caller)
		})
	route(a, operation{method: http.MethodPut, path: "/policy", id: "setPolicy", summary: "Replace the tenant's own rules, which voids its open proposals"},
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.PolicyRequest }) (domain.Policy, error) {
			return a.control.SetPolicy(ctx, caller, in.Body)
		})
	route(a, post("/policy/preview", "previewPolicy", "Check new rules, and count the waiting actions that they would void"), bodyOnly(a.control.PreviewPolicy))
}
