package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

// ListWebhooks lists the webhooks, with how delivery to each is going.
func (c *Client) ListWebhooks(ctx context.Context) List[domain.Webhook] {
	return list[domain.Webhook](ctx, c, "/webhooks", nil)
}

// TestWebhook has the server post a test message. If that is not delivered, the error says why.
func (c *Client) TestWebhook(ctx context.Context, name domain.WebhookName) (domain.Webhook, error) {
	return exchange[domain.Webhook](ctx, c, http.MethodPost, at("webhooks", name)+"/test", nil)
}
