package control

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
)

// Webhooks lists the tenant's webhooks, with how delivery to each is going.
func (c *Control) Webhooks(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Webhook], error) {
	if err := caller.RequireAdmin("list webhooks"); err != nil {
		return domain.Page[domain.Webhook]{}, err
	}
	hooks, err := c.Store.Webhooks(ctx, caller.Owner.TenantID)
	if err != nil {
		return domain.Page[domain.Webhook]{}, err
	}
	return pageOf(hooks, page, func(hook domain.Webhook) string { return string(hook.Name) })
}

// TestWebhook posts a test message, now and once. If that is not delivered, the error says why.
func (c *Control) TestWebhook(ctx context.Context, caller domain.Caller, name domain.WebhookName) (domain.Webhook, error) {
	if err := caller.RequireAdmin("test a webhook"); err != nil {
		return domain.Webhook{}, err
	}
	hook, err := c.webhook(ctx, caller, name)
	if err != nil {
		return hook, err
	}
	now, err := c.Store.Now(ctx)
	if err != nil {
		return hook, err
	}
	if err := c.Store.Confirm(ctx, caller); err != nil {
		return hook, err
	}
	test := runstate.NewWebhookBatch(nil, hook.PublicURL, now, store.Random)
	fault := c.Endpoints.Post(ctx, name, test)
	if _, err := c.Store.RecordPost(ctx, hook.ID, test.ID, fault); err != nil {
		return hook, err
	}
	if fault != nil {
		return hook, domain.Errorf(domain.CodeUnavailable, "the test did not reach %s: %s", name, fault.Message)
	}
	return c.webhook(ctx, caller, name)
}

func (c *Control) webhook(ctx context.Context, caller domain.Caller, name domain.WebhookName) (domain.Webhook, error) {
	hooks, err := c.Store.Webhooks(ctx, caller.Owner.TenantID)
	if err != nil {
		return domain.Webhook{}, err
	}
	if i := slices.IndexFunc(hooks, func(hook domain.Webhook) bool { return hook.Name == name }); i >= 0 {
		return hooks[i], nil
	}
	return domain.Webhook{}, domain.NotFound("webhook")
}
