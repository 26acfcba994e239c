package activities

import (
	"context"
	"errors"
	"log/slog"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// GatherNotices returns what is due for a webhook.
func (a *Activities) GatherNotices(ctx context.Context, id domain.WebhookID) (runstate.WebhookDue, error) {
	due, err := a.Store.Gather(ctx, id)
	return due, webhookFault(ctx, id, err)
}

// PostWebhook tries once to deliver a message, unless that is over already.
func (a *Activities) PostWebhook(ctx context.Context, due runstate.WebhookDue) error {
	hook, err := a.Store.Webhook(ctx, due.Webhook)
	if err != nil || hook.Batch == nil || hook.Batch.ID != due.Batch {
		return webhookFault(ctx, due.Webhook, err)
	}
	fault := a.Webhooks.Post(ctx, hook.Name, *hook.Batch)
	again, err := a.Store.RecordPost(ctx, hook.ID, due.Batch, fault)
	switch {
	case err != nil:
		return webhookFault(ctx, hook.ID, err)
	case again:
		return retry(fault.Code)
	case fault != nil:
		slog.WarnContext(ctx, "a webhook's message was given up", "webhook", hook.Name, "cause", fault.Message)
	}
	return nil
}

// webhookFault reduces an error to its code. A webhook that has left the config has nothing more to be told.
func webhookFault(ctx context.Context, id domain.WebhookID, err error) error {
	if err == nil || domain.CodeOf(err) == domain.CodeNotFound {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		slog.ErrorContext(ctx, "a webhook's delivery failed", "webhook", id, "cause", err)
	}
	return retry(domain.CodeOf(err))
}
