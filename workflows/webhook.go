package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

const (
	// firstWebhookRetry is the wait before a message's second try. Each later wait is twice as long.
	firstWebhookRetry = 2 * time.Second
	// slowestWebhookRetry is the longest wait between tries.
	slowestWebhookRetry = 5 * time.Minute
)

const (
	// WebhookWorkflow is the name of Webhook. Its workflow id is the webhook's id, so one receiver never holds up another.
	WebhookWorkflow = "Webhook"
	// GatherActivity is a local activity that takes a domain.WebhookID and returns a runstate.WebhookDue.
	GatherActivity = "GatherNotices"
	// PostActivity takes a runstate.WebhookDue. It fails for as long as the message is worth another try.
	PostActivity = "PostWebhook"
)

// Webhook waits for a burst of notices to end, and delivers them as one message. The sweep starts it again for the next.
func Webhook(ctx workflow.Context, id domain.WebhookID) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 30 * time.Second, ScheduleToCloseTimeout: time.Minute, RetryPolicy: retryPolicy(),
	})
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// A post ends itself sooner than this, so it needs no heartbeat.
		StartToCloseTimeout: 15 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: firstWebhookRetry, BackoffCoefficient: 2, MaximumInterval: slowestWebhookRetry},
	})
	for {
		var due runstate.WebhookDue
		if err := workflow.ExecuteLocalActivity(ctx, GatherActivity, id).Get(ctx, &due); err != nil {
			return err
		}
		if due.Batch != "" {
			return workflow.ExecuteActivity(ctx, PostActivity, due).Get(ctx, nil)
		}
		if due.Wait == 0 {
			return nil
		}
		if err := workflow.Sleep(ctx, max(due.Wait, shortestTimer)); err != nil {
			return err
		}
	}
}
