package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// AddPerson adds a person to the caller's tenant. Their token, if they get one, is shown only here.
func (c *Client) AddPerson(ctx context.Context, request domain.PersonRequest) (domain.NewPerson, error) {
	return post[domain.NewPerson](ctx, c, "/people", request)
}

// ListPeople lists the tenant's people, oldest first, with those who have been removed.
func (c *Client) ListPeople(ctx context.Context) List[domain.Person] {
	return list[domain.Person](ctx, c, "/people", nil)
}

// GetPerson returns a person. Here and below, their name will do for their id.
func (c *Client) GetPerson(ctx context.Context, id domain.PersonID) (domain.Person, error) {
	return get[domain.Person](ctx, c, at("people", id))
}

// ChangePerson changes a person's role, address or right to send.
func (c *Client) ChangePerson(ctx context.Context, id domain.PersonID, change domain.PersonChange) (domain.Person, error) {
	return send[domain.Person](ctx, c, http.MethodPatch, at("people", id), change)
}

// RemovePerson ends a person's credentials and grants, and cancels their open runs. It cannot be undone.
func (c *Client) RemovePerson(ctx context.Context, id domain.PersonID) (domain.Person, error) {
	return exchange[domain.Person](ctx, c, http.MethodDelete, at("people", id), nil)
}

// ReplaceToken replaces all of a person's personal tokens with a new one.
func (c *Client) ReplaceToken(ctx context.Context, id domain.PersonID) (domain.IssuedToken, error) {
	return exchange[domain.IssuedToken](ctx, c, http.MethodPost, at("people", id)+"/token", nil)
}
