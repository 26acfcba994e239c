package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestChangeAndEventCommitTogetherOrNotAtAll(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id := f.Propose()
		run, ledger := f.Run(), f.Ledger()
		cancelThen := func(outcome error) error {
			_, err := f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error { return errors.Join(tx.Cancel(f.Caller.Actor()), outcome) })
			return err
		}
		require.ErrorIs(t, cancelThen(assert.AnError), assert.AnError)

		// The change's second event finds its place taken, after every other write has been made.
		require.NoError(t, f.Place.Exec(t.Context(), fmt.Sprintf(
			"INSERT INTO events (run_id, seq, tenant_id, owner_id, header, hash, salt, content) VALUES ('%s', %d, '', '', '{}', '', '', NULL)", f.RunID, len(ledger)+2)))
		require.ErrorContains(t, cancelThen(nil), "events: ")

		assert.Equal(t, run, f.Run())
		assert.Equal(t, domain.ProposalPending, f.Proposal(id).Status)
		assert.Len(t, storetest.Must(f.Store.Events(t.Context(), f.RunID, domain.PageRequest{}))(t).Items, len(ledger)+1)
	})
}

func TestConcurrentApprovalsAndClaimsEachCountOnce(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		proposal := f.Proposal(f.Propose())
		stores := []*store.Store{f.Store, f.Place.Open(t)}
		var turn atomic.Int32
		change := func(change func(*store.RunTx) error) error {
			_, err := stores[turn.Add(1)%2].UpdateRun(t.Context(), f.RunID, change)
			return err
		}
		together(t, func() error {
			return change(func(tx *store.RunTx) error {
				return tx.Approve(f.Caller.Actor(), f.Load(tx, proposal.ID), domain.ApproveRequest{Digest: proposal.Digest})
			})
		})
		work := f.Acquire(domain.StepRelay)
		var claims atomic.Int32
		together(t, func() error {
			return change(func(tx *store.RunTx) error {
				if claimed, _ := tx.Claim(work.Lease, proposal.Terms, ""); claimed {
					claims.Add(1)
				}
				return nil
			})
		})
		assert.EqualValues(t, 1, claims.Load())
		assert.Len(t, slices.DeleteFunc(f.Ledger(), func(event domain.Event) bool { return event.Type != domain.EventProposalApproved }), 1)
	})
}

func TestAnyTextComesBackAsItWentIn(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		const arguments, result = `{"id":"Zoë <zoe@example.org> & 例 🙂"}`, `{"text":"a\u0000b"}`
		id := f.Submit(domain.StepTool, domain.ToolMailRead, arguments)
		require.Error(t, f.Attempt(domain.StepTool, func(context.Context, *store.RunTx, store.Work) (store.Rest, error) {
			return nil, domain.Errorf(domain.CodeUnavailable, "a\x00b\xff")
		}))
		f.SkipWaits()
		work := f.Acquire(domain.StepTool)
		f.Change(func(tx *store.RunTx) error { return tx.CompleteCall(work.Lease, json.RawMessage(result)) })
		assert.Equal(t, arguments, string(f.Call(id).Arguments))
		assert.Equal(t, result, string(f.Call(id).Result))
	})
}
