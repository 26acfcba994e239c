package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestSweepFindsTheRunsWhoseWorkflowIsBehind(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		behind := func() []domain.RunID { return storetest.Must(f.Store.RunsToWake(t.Context(), time.Second))(t) }
		note := func(mark func(*store.RunTx)) {
			f.Change(func(tx *store.RunTx) error {
				mark(tx)
				return nil
			})
		}
		caughtUp := func(because string) {
			assert.Equal(t, []domain.RunID{f.RunID}, behind(), because)
			note((*store.RunTx).Woken)
			assert.Empty(t, behind(), because)
		}
		f.Start(f.Caller, storetest.External)

		note((*store.RunTx).NeedsWake)
		f.Due()
		caughtUp("a change was not delivered")

		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE runs SET wake_at = 1 WHERE id = '"+string(f.RunID)+"'"))
		caughtUp("a timer is overdue")

		f.Submit(domain.StepTool, domain.ToolMailRead, `{}`)
		work := f.Acquire(domain.StepTool)
		note(func(tx *store.RunTx) {
			tx.Fail(work.Lease, &domain.Error{Code: domain.CodeConnectionNeeded, Provider: "gmail"})
		})
		require.NoError(t, f.Store.Connect(t.Context(), f.Caller, "other", "owner", "sealed"))
		assert.Empty(t, behind(), "another provider is no help")
		assert.Empty(t, storetest.Must(f.Store.RunsToReconnect(t.Context(), f.Caller.Owner))(t))
		require.NoError(t, f.Store.Connect(t.Context(), f.Caller, "gmail", "owner@example.org", "sealed"))
		assert.Equal(t, []domain.RunID{f.RunID}, storetest.Must(f.Store.RunsToReconnect(t.Context(), f.Caller.Owner))(t))
		caughtUp("the connection is back")
	})
}

func TestCancelledRunNeedsAWorkflowUntilItsSendIsRecorded(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		needing := func(after domain.RunID) []domain.RunID {
			return storetest.Must(f.Store.RunsNotClosed(t.Context(), after, 10))(t)
		}
		f.Approve(f.Propose())
		work := f.Claim()
		f.Cancel()
		assert.Empty(t, storetest.Must(f.Store.OpenRunsOf(t.Context(), f.Item.ID))(t))
		assert.Equal(t, []domain.RunID{f.RunID}, needing(""))
		assert.Empty(t, needing(f.RunID))

		f.Report(work, nil)
		assert.Empty(t, needing(""))
		assert.True(t, storetest.Must(f.Store.Closed(t.Context(), f.RunID))(t))
	})
}
