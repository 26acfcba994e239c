package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

func create(ctx context.Context, records *store.Store, once store.Once, made func() (string, error)) (id string, err error) {
	err = records.Update(ctx, func(tx *store.Tx) (err error) {
		id, err = store.Create(ctx, tx, once, made)
		return err
	})
	return id, err
}

func TestRacingRequestsWithOneKeyMakeOneThing(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		var made atomic.Int64
		next := func() (string, error) { return strconv.FormatInt(made.Add(1), 10), t.Context().Err() }
		once := store.Once{Caller: f.Caller, Key: "key", Request: "request"}
		together(t, func() error {
			id, err := create(t.Context(), f.Store, once, next)
			assert.Equal(t, "1", id)
			return err
		})

		once.Request = "another"
		assert.Equal(t, domain.CodeKeyReused, refusal(create(t.Context(), f.Store, once, next)))
		once.Caller, _ = f.NewCaller(f.Caller.Owner, domain.TokenAgent)
		assert.Equal(t, "2", storetest.Must(create(t.Context(), f.Store, once, next))(t), "each token has its own keys")
	})
}

func TestKeyStaysUnusedUntilSomethingIsMade(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		once := store.Once{Caller: f.Caller, Key: "key"}
		_, err := create(t.Context(), f.Store, once, func() (string, error) { return "", assert.AnError })
		assert.ErrorIs(t, err, assert.AnError)
		assert.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error {
			refusal := store.Recorded{Refusal: assert.AnError}
			_, err := store.Create(t.Context(), tx, once, func() (string, error) { return "", refusal })
			assert.Equal(t, refusal, err)
			return nil
		}))
		assert.Equal(t, "made", storetest.Must(create(t.Context(), f.Store, once, func() (string, error) { return "made", nil }))(t))
	})
}
