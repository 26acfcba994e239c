package store_test

import (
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
