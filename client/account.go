package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// This file says who may use the server and on what terms: tokens, models and limits, people, tenants, rules and webhooks.

// GetServer describes the server and this client's token.
func (c *Client) GetServer(ctx context.Context) (domain.Server, error) {
	return get[domain.Server](ctx, c, "/server")
}

// CreateToken makes a token. Its secret is shown only here.
func (c *Client) CreateToken(ctx context.Context, request domain.TokenRequest) (domain.IssuedToken, error) {
	return post[domain.IssuedToken](ctx, c, "/tokens", request)
}

// ListTokens lists tokens, oldest first.
func (c *Client) ListTokens(ctx context.Context) List[domain.Token] {
	return list[domain.Token](ctx, c, "/tokens", nil)
}

// RevokeToken ends a token at once.
func (c *Client) RevokeToken(ctx context.Context, id domain.TokenID) (domain.Token, error) {
	return exchange[domain.Token](ctx, c, http.MethodDelete, at("tokens", id), nil)
}

// ReinstateToken lets an agent token that a restore suspended be used again.
func (c *Client) ReinstateToken(ctx context.Context, id domain.TokenID) (domain.Token, error) {
	return exchange[domain.Token](ctx, c, http.MethodPost, at("tokens", id)+"/reinstate", nil)
}

// CreateSignInLink returns a link that signs one browser in, within ten minutes.
func (c *Client) CreateSignInLink(ctx context.Context) (domain.SignInLink, error) {
	return exchange[domain.SignInLink](ctx, c, http.MethodPost, "/sign-in-links", nil)
}

// ListModels lists the models, the default first.
func (c *Client) ListModels(ctx context.Context) List[domain.ModelSpec] {
	return list[domain.ModelSpec](ctx, c, "/models", nil)
}

// GetUsage returns the owner's model use, and what their limits leave.
func (c *Client) GetUsage(ctx context.Context) (domain.OwnerUsage, error) {
	return get[domain.OwnerUsage](ctx, c, "/usage")
}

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

// CreateTenant makes a tenant and its first admin.
func (c *Client) CreateTenant(ctx context.Context, request domain.TenantRequest) (domain.NewTenant, error) {
	return post[domain.NewTenant](ctx, c, "/tenants", request)
}

// ListTenants lists the server's tenants, oldest first.
func (c *Client) ListTenants(ctx context.Context) List[domain.Tenant] {
	return list[domain.Tenant](ctx, c, "/tenants", nil)
}

// GetPolicy returns the rules that the caller's tenant is under.
func (c *Client) GetPolicy(ctx context.Context) (domain.Policy, error) {
	return get[domain.Policy](ctx, c, "/policy")
}

// SetPolicy replaces the tenant's own rules. If they differ, its unclaimed proposals are void.
func (c *Client) SetPolicy(ctx context.Context, request domain.PolicyRequest) (domain.Policy, error) {
	return send[domain.Policy](ctx, c, http.MethodPut, "/policy", request)
}

// PreviewPolicy checks new rules, and counts the waiting actions that they would void. It changes nothing.
func (c *Client) PreviewPolicy(ctx context.Context, request domain.PolicyRequest) (domain.Impact, error) {
	return post[domain.Impact](ctx, c, "/policy/preview", request)
}

// GetImpact counts the waiting actions that a change would void or leave without an approver.
func (c *Client) GetImpact(ctx context.Context, query domain.ImpactQuery) (domain.Impact, error) {
	return get[domain.Impact](ctx, c, "/impact?"+url.Values{"of": {query.Of}, "person": {string(query.Person)},
		"role": {string(query.Role)}, "no_sending": {strconv.FormatBool(query.NoSending)}}.Encode())
}

// ListWebhooks lists the webhooks, with how delivery to each is going.
func (c *Client) ListWebhooks(ctx context.Context) List[domain.Webhook] {
	return list[domain.Webhook](ctx, c, "/webhooks", nil)
}

// TestWebhook has the server post a test message. If that is not delivered, the error says why.
func (c *Client) TestWebhook(ctx context.Context, name domain.WebhookName) (domain.Webhook, error) {
	return exchange[domain.Webhook](ctx, c, http.MethodPost, at("webhooks", name)+"/test", nil)
}
