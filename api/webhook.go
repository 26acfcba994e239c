package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

type webhookInput struct {
	Name domain.WebhookName `path:"name"`
}

func (a *api) webhooks() {
	route(a, get("/webhooks", "listWebhooks", "List the webhooks, with how delivery to each is going"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Webhook], error) {
			return a.control.Webhooks(ctx, caller, *in)
		})
	route(a, post("/webhooks/{name}/test", "testWebhook", "Post a test message to a webhook"),
		func(ctx context.Context, caller domain.Caller, in *webhookInput) (domain.Webhook, error) {
			return a.control.TestWebhook(ctx, caller, in.Name)
		})
}
