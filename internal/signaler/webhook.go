package signaler

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/workflows"
)

// StartWebhook starts the workflow that delivers to a webhook, unless it is running.
func (d *Signaler) StartWebhook(ctx context.Context, id domain.WebhookID) error {
	_, err := d.Temporal.ExecuteWorkflow(ctx, d.unlessRunning(string(id)), workflows.WebhookWorkflow, id)
	return err
}
