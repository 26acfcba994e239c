package store_test

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestLaterAttemptFencesOutTheEarlierAndAFinishedStepStaysSo(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id := f.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		task := f.Task(domain.StepTool)
		frozen, fresh := f.Acquire(domain.StepTool), f.Acquire(domain.StepTool)
		finish := func(work store.Work) domain.Code {
			return refusal(f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error {
				return tx.CompleteCall(work.Lease, json.RawMessage(strconv.Itoa(work.Lease.Fence)))
			}))
		}
		assert.Equal(t, domain.CodeLeaseLost, finish(frozen))
		assert.Empty(t, finish(fresh))
		assert.Equal(t, domain.CodeLeaseLost, finish(fresh))
		assert.Equal(t, "2", string(f.Call(id).Result))

		work, err := f.TryAcquire(task)
		require.NoError(t, err)
		assert.Nil(t, work)
		attempts := storetest.Must(f.Store.Steps(t.Context(), f.RunID, domain.PageRequest{}))(t).Items[0].Attempts
		require.Len(t, attempts, 2)
		assert.Equal(t, domain.CodeLeaseLost, attempts[0].Error.Code)
	})
}

func TestTaskOfAnotherKindAcquiresNothing(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		f.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		work, err := f.TryAcquire(domain.Task{RunID: f.RunID, Step: 1, Kind: domain.StepRelay})
		require.NoError(t, err)
		assert.Nil(t, work)
	})
}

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
