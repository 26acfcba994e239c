package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

func (a *api) connections() {
	const path = "/connections/{id}"
	route(a, get("/connections", "listConnections", "List the providers, with the state of the caller's connection to each"), byQuery(a.control.ListConnections))
	route(a, get(path, "getConnection", "Read the state of the connection to a provider"), byID(a.control.Connection))
	route(a, post(path+"/consent", "beginConsent", "Get the address at which to give consent to a provider that has no fields"), withBody(a.control.BeginConsent))
	route(a, put(path, "connect", "Connect an account, with the provider's fields or a finished consent"),
		func(ctx context.Context, caller domain.Caller, in *idAndBody[domain.Provider, map[string]any]) (domain.Connection, error) {
			return a.control.Connect(ctx, caller, in.ID, in.Body)
		})
	route(a, del(path, "disconnect", "Forget and revoke the credential"), byID(a.control.Disconnect))
	a.gmail()
}

// gmail spells the same routes out for Gmail, so that the OpenAPI document and the client have its request as a type.
func (a *api) gmail() {
	const path, gmail = "/connections/gmail", "gmail"
	route(a, get(path, "getGmail", "Read the state of the Gmail connection"),
		func(ctx context.Context, caller domain.Caller, _ *none) (domain.Connection, error) {
			return a.control.Connection(ctx, caller, gmail)
		})
	route(a, post(path+"/consent", "beginGmailConsent", "Get the address at which to give consent"),
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.ConsentRequest }) (domain.Consent, error) {
			return a.control.BeginConsent(ctx, caller, gmail, in.Body)
		})
	route(a, put(path, "connectGmail", "Finish a consent, or import one given elsewhere"),
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.ConnectRequest }) (domain.Connection, error) {
			return a.control.Connect(ctx, caller, gmail, in.Body)
		})
	route(a, del(path, "disconnectGmail", "Forget and revoke the consent"),
		func(ctx context.Context, caller domain.Caller, _ *none) (domain.Connection, error) {
			return a.control.Disconnect(ctx, caller, gmail)
		})
}

type webhookInput struct {
	Name domain.WebhookName `path:"name"`
}

func (a *api) webhooks() {
	route(a, get("/webhooks", "listWebhooks", "List the webhooks, with how delivery to each is going"), byQuery(a.control.Webhooks))
	route(a, post("/webhooks/{name}/test", "testWebhook", "Post a test message to a webhook"),
		func(ctx context.Context, caller domain.Caller, in *webhookInput) (domain.Webhook, error) {
			return a.control.TestWebhook(ctx, caller, in.Name)
		})
}
