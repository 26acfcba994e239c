package api

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

type replaceTokenInput struct {
	Path[domain.PersonID]
	Idempotent
}

func (a *api) people() {
	route(a, post("/people", "addPerson", "Add a person to the tenant").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.PersonRequest]) (domain.NewPerson, error) {
			return a.control.AddPerson(ctx, caller, in.Key, in.Body)
		})
	route(a, get("/people", "listPeople", "List the tenant's people, oldest first"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Person], error) {
			return a.control.People(ctx, caller, *in)
		})
	route(a, get("/people/{id}", "getPerson", "Read a person, by id or by name"), byID(a.control.Person))
	route(a, operation{method: http.MethodPatch, path: "/people/{id}", id: "changePerson", summary: "Change a person's role, address or right to send"},
		withBody(a.control.ChangePerson))
	route(a, operation{method: http.MethodDelete, path: "/people/{id}", id: "removePerson", summary: "End a person's credentials, grants and open runs"},
		byID(a.control.RemovePerson))
	route(a, post("/people/{id}/token", "replaceToken", "Replace all of a person's personal tokens with a new one").creating(),
		func(ctx context.Context, caller domain.Caller, in *replaceTokenInput) (domain.IssuedToken, error) {
			return a.control.ReplaceToken(ctx, caller, in.Key, in.ID)
		})
}

func (a *api) tokens() {
	route(a, post("/tokens", "createToken", "Issue a token").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.TokenRequest]) (domain.IssuedToken, error) {
			return a.control.CreateToken(ctx, caller, in.Key, in.Body)
		})
	route(a, post("/sign-in-links", "createSignInLink", "Get a link that signs one browser in").creating(),
		func(ctx context.Context, caller domain.Caller, in *Idempotent) (domain.SignInLink, error) {
			return a.control.SignInLink(ctx, caller, in.Key)
		})
	route(a, get("/tokens", "listTokens", "List tokens and sign-ins"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Token], error) {
			return a.control.Tokens(ctx, caller, *in)
		})
	route(a, post("/tokens/{id}/reinstate", "reinstateToken", "Let an agent token that a restore suspended be used again"), byID(a.control.ReinstateToken))
	route(a, operation{method: http.MethodDelete, path: "/tokens/{id}", id: "revokeToken", summary: "Revoke a token"}, byID(a.control.RevokeToken))
}

func (a *api) tenants() {
	route(a, post("/tenants", "createTenant", "Make a tenant and its first admin").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.TenantRequest]) (domain.NewTenant, error) {
			return a.control.CreateTenant(ctx, caller, in.Key, in.Body)
		})
	route(a, get("/tenants", "listTenants", "List the server's tenants, oldest first"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Tenant], error) {
			return a.control.Tenants(ctx, caller, *in)
		})
}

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
