package store_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var (
	toldAll  = domain.Webhook{Name: "all", Events: domain.NoticeKinds, PublicURL: "https://cs.example.org"}
	toldEnds = domain.Webhook{Name: "ends", Events: []domain.NoticeKind{domain.NoticeCancelled}}
)

func setWebhooks(t *testing.T, f *storetest.Fixture, hooks ...domain.Webhook) []domain.Webhook {
	require.NoError(t, f.Store.SetWebhooks(t.Context(), hooks))
	return storetest.Must(f.Store.Webhooks(t.Context(), f.Caller.Owner.TenantID))(t)
}

// gatherNow ages the notices past the end of their burst, and returns the message that is then on its way.
func gatherNow(t *testing.T, f *storetest.Fixture, id domain.WebhookID) *runstate.WebhookBatch {
	require.NoError(t, f.Place.Exec(t.Context(), "UPDATE notices SET at = at - 60000000"))
	assert.Zero(t, storetest.Must(f.Store.Gather(t.Context(), id))(t).Wait)
	return storetest.Must(f.Store.Webhook(t.Context(), id))(t).Batch
}

func TestNoticesAreKeptOnlyForWebhooksThatWantThem(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		f.Propose()
		assert.Zero(t, setWebhooks(t, f, toldAll, toldEnds)[0].Waiting)
		_, err := f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error {
			return errors.Join(tx.Cancel(f.Caller.Actor()), errors.New("rolled back"))
		})
		require.Error(t, err)
		assert.Empty(t, storetest.Must(f.Store.WebhooksToTell(t.Context()))(t))

		f.Propose()
		f.Cancel()
		restarted := setWebhooks(t, f, toldAll, toldEnds)
		assert.Equal(t, []int{2, 1}, []int{restarted[0].Waiting, restarted[1].Waiting})
		assert.Empty(t, setWebhooks(t, f))
		assert.Zero(t, setWebhooks(t, f, toldAll)[0].Waiting)
	})
}

func TestMessageStaysTheSameUntilItIsDeliveredOrGivenUp(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, id := t.Context(), setWebhooks(t, f, toldAll)[0].ID
		passing := domain.Errorf(domain.CodeUnavailable, "500")
		again := func(message *runstate.WebhookBatch, fault *domain.Error) bool {
			return storetest.Must(f.Store.RecordPost(ctx, id, message.ID, fault))(t)
		}
		f.Reject(f.Propose())
		assert.Nil(t, gatherNow(t, f, id), "what is decided is not announced")

		proposal := f.Propose()
		require.NoError(t, f.Place.Exec(ctx, "UPDATE notices SET at = at + 30000000"))
		assert.Positive(t, storetest.Must(f.Store.Gather(ctx, id))(t).Wait)
		first := gatherNow(t, f, id)
		assert.Equal(t, "https://cs.example.org/proposals/"+string(proposal), first.Link)
		f.Propose()
		assert.True(t, again(first, passing))
		assert.Equal(t, first, gatherNow(t, f, id))
		assert.False(t, again(first, nil))

		second := gatherNow(t, f, id)
		assert.NotEqual(t, first.ID, second.ID)
		assert.False(t, again(first, nil))
		assert.Equal(t, second, gatherNow(t, f, id), "a late answer to one message does not settle the next")
		assert.False(t, again(second, domain.Errorf(domain.CodeRefused, "410")))
		assert.Nil(t, gatherNow(t, f, id))

		f.Cancel()
		third := gatherNow(t, f, id)
		require.NoError(t, f.Place.Exec(ctx, `UPDATE webhooks SET bulletin = '{"id": "`+string(third.ID)+`", "at": "2020-01-01T00:00:00Z"}'`))
		assert.False(t, again(third, passing))
		assert.Equal(t, "500; that message was given up", setWebhooks(t, f, toldAll)[0].LastError)
		assert.Empty(t, storetest.Must(f.Store.WebhooksToTell(ctx))(t))
	})
}
