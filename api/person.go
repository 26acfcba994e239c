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
