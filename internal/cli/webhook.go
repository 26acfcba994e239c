package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func webhookCommand() *cobra.Command {
	return parentCommand("webhook", "List and test the webhooks that tell you what waits or ends",
		listCommand("List the webhooks, with how delivery to each is going", listWebhooks),
		clientCommand("test WEBHOOK", "Post a test message to a webhook", testWebhook))
}

func listWebhooks(ctx context.Context, c *console, _ []string) error {
	return reportList(c, c.api.ListWebhooks(ctx), func(hooks []domain.Webhook) {
		if len(hooks) == 0 {
			c.say("There are no webhooks. Add them under webhooks: in countersign.yaml, and restart the server.")
			return
		}
		rows := [][]string{{"NAME", "FORMAT", "HOST", "WAITING", "LAST DELIVERY"}}
		for _, hook := range hooks {
			rows = append(rows, []string{string(hook.Name), string(hook.Format), hook.Host, strconv.Itoa(hook.Waiting), timeOrNever(hook.LastDeliveredAt)})
		}
		c.table(rows)
		for _, hook := range hooks {
			if hook.LastError != "" {
				c.say("%s failed at %s: %s.", hook.Name, timeOrNever(hook.LastFailedAt), hook.LastError)
			}
		}
	})
}

func timeOrNever(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.Local().Format(time.DateTime)
}

func testWebhook(ctx context.Context, c *console, args []string) error {
	hook, err := c.api.TestWebhook(ctx, domain.WebhookName(args[0]))
	if err != nil {
		return err
	}
	return report(c, hook, func() { c.say("Delivered a test message to %s at %s.", hook.Name, hook.Host) })
}
