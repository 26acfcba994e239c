package workflows_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/workflows"
)

func TestWebhookWaitsForABurstToEndAndPostsUntilItIsTaken(t *testing.T) {
	t.Parallel()
	r, message := newRig(), runstate.WebhookDue{Webhook: "whk_1", Batch: "msg_1"}
	r.RegisterActivityWithOptions(func(context.Context, domain.WebhookID) (runstate.WebhookDue, error) {
		if r.elapsed() < time.Minute {
			return runstate.WebhookDue{Wait: 30 * time.Second}, nil
		}
		return message, nil
	}, activity.RegisterOptions{Name: workflows.GatherActivity})
	var posts []time.Duration
	r.RegisterActivityWithOptions(func(_ context.Context, due runstate.WebhookDue) error {
		assert.Equal(t, message, due)
		if posts = append(posts, r.elapsed()); len(posts) < 3 {
			return errAway
		}
		return nil
	}, activity.RegisterOptions{Name: workflows.PostActivity})
	r.ExecuteWorkflow(workflows.Webhook, message.Webhook)
	require.NoError(t, r.GetWorkflowError())
	require.Len(t, posts, 3)
	assert.InDelta(t, time.Minute, posts[0], float64(time.Second))
}

// Each sweep starts another for as long as there is something to deliver.
func TestWebhookWorkflowEndsWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.serve(workflows.GatherActivity, away)
	r.ExecuteWorkflow(workflows.Webhook, domain.WebhookID("whk_1"))
	assert.ErrorContains(t, r.GetWorkflowError(), errAway.Error())
	assert.Less(t, r.elapsed(), 2*time.Minute)
}
