package store_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestDelayReachesTheOwnerOnlyWhileItLasts(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		ctx, hook := t.Context(), setWebhooks(t, f, toldAll)[0].ID
		brief, long, over := f, f.Start(f.Caller, storetest.External), f.Start(f.Caller, storetest.External)
		tomorrow := &domain.Error{Code: domain.CodeRateLimited, RetryAt: f.Run().CreatedAt.Add(domain.Day)}
		for run, fault := range map[*storetest.Fixture]*domain.Error{brief: domain.Unavailablef("Gmail", "503"), long: tomorrow, over: tomorrow} {
			run.Submit(domain.StepTool, domain.ToolMailRead, `{"id": "1"}`)
			require.Error(t, run.Attempt(domain.StepTool, func(context.Context, *store.RunTx, store.Work) (store.Rest, error) { return nil, fault }))
		}
		over.SkipWaits()
		work := over.Acquire(domain.StepTool)
		over.Change(func(tx *store.RunTx) error { return tx.CompleteCall(work.Lease, []byte(`{}`)) })

		var delayed []domain.RunID
		for _, run := range storetest.Must(f.Store.Runs(ctx, f.Caller, domain.RunFilter{Delayed: true}, domain.PageRequest{}))(t).Items {
			delayed = append(delayed, run.ID)
		}
		assert.ElementsMatch(t, []domain.RunID{brief.RunID, long.RunID}, delayed)
		inbox := storetest.Must(f.Store.Inbox(ctx, f.Caller.Person, domain.InboxQuery{Roots: 10, Each: 10}))(t)
		require.Len(t, inbox, 1)
		assert.Equal(t, []any{domain.InboxDelay, long.RunID}, []any{inbox[0].Kind, inbox[0].RunID})
		assert.Equal(t, "https://cs.example.org/runs/"+string(long.RunID), gatherNow(t, f, hook).Link)
	})
}
