package store_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const marker = "quokkaz"

// briefly asks for a run whose retention ends as soon as it does.
var briefly = domain.RunRequest{Driver: domain.DriverExternal, Conditions: domain.Conditions{Retention: 1}}

func erase(t *testing.T, f *storetest.Fixture, request domain.EraseRequest) domain.Erasure {
	t.Helper()
	return storetest.Must(f.Store.EraseRun(t.Context(), f.Caller, f.RunID, request))(t)
}

func TestEveryTextColumnIsErasedOrHoldsNoContent(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		columns := f.Place.TextColumns(t)
		require.Contains(t, columns, storetest.Column("calls.arguments"))
		for _, column := range columns {
			assert.NotEmpty(t, column.Class(), "erase %s in erasure.go if it can hold content, and class it in storetest/erasure.go", column)
		}
	})
}

func TestErasureWaitsForAnUnknownOutcome(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		f, ctx := f.Start(f.Caller, briefly), t.Context()
		refused := func(why string) {
			t.Helper()
			_, err := f.Store.EraseRun(ctx, f.Caller, f.RunID, domain.EraseRequest{})
			assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
			require.ErrorContains(t, err, why)
			assert.Empty(t, storetest.Must(f.Store.RunsToErase(ctx, 10))(t))
			require.NoError(t, f.Store.EraseExpired(ctx, f.RunID))
			assert.False(t, f.Run().Erased())
		}
		id := f.Approve(f.Propose())
		refused("cancel it")
		work := f.Claim()
		f.Cancel()
		refused("still to record")
		f.Report(work, domain.Errorf(domain.CodeOutcomeUnknown, "cut off"))
		for !f.Due().Closed {
			f.SkipWaits()
			look := f.Acquire(domain.StepReconcile)
			f.Change(func(tx *store.RunTx) error { return tx.Reconcile(look.Lease, nil) })
		}
		refused("settle proposal " + string(id))

		f.Change(func(tx *store.RunTx) error {
			return tx.Settle(f.Caller.Actor(), f.Load(tx, id), domain.SettleRequest{Outcome: domain.ProposalFailed})
		})
		assert.Equal(t, []domain.RunID{f.RunID}, storetest.Must(f.Store.RunsToErase(ctx, 10))(t))
		require.NoError(t, f.Store.EraseExpired(ctx, f.RunID))
		assert.True(t, f.Run().Erased())
		assert.Empty(t, storetest.Must(f.Store.RunsToErase(ctx, 10))(t))

		// The sender was only slow. Its receipt still counts, in the stored report too, and brings no content back.
		storetest.Must(f.Store.Summarize(ctx, 10))(t)
		require.Zero(t, storetest.Must(f.Store.KeptReport(ctx, f.RunID))(t).Evidence.Effects)
		f.Change(func(tx *store.RunTx) error {
			tx.RecordOutcome(work.Lease, storetest.Must(tx.LoadProposal(ctx, id))(t), domain.Receipt{MessageID: marker, Result: json.RawMessage(`"` + marker + `"`)}, nil)
			return nil
		})
		require.NoError(t, f.Store.Stream(ctx, f.Run(), 1, marker))
		assert.Equal(t, domain.ProposalExecuted, f.Proposal(id).Status)
		assert.Empty(t, f.Place.Holding(t, marker))
		for range 2 {
			evidence := storetest.Must(f.Store.KeptReport(ctx, f.RunID))(t).Evidence
			assert.True(t, evidence.Complete)
			assert.Equal(t, []int{1, evidence.WithContent}, []int{evidence.Proven, evidence.Erased})
			storetest.Must(f.Store.Summarize(ctx, 10))(t)
		}
	})
}

func TestWhatIsSharedGoesWithItsLastUser(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		shared := domain.DocumentUpload{Name: "notes.txt", Text: new(marker)}
		first, second := f.Start(f.Caller, storetest.External, shared), f.Start(f.Caller, storetest.External, shared)
		first.Cancel()
		second.Cancel()
		second.Revise()
		assert.Equal(t, domain.Erasure{Runs: []domain.RunID{first.RunID}, Revisions: 1,
			Left: []domain.Remnant{{Kind: domain.RemnantFile, ID: string(second.Item.ID), Revision: 2}}}, erase(t, first, domain.EraseRequest{}))
		assert.Contains(t, erase(t, second, domain.EraseRequest{}).Left, domain.Remnant{Kind: domain.RemnantRevision, ID: string(second.Item.ID), Revision: 2})
		assert.Equal(t, marker, string(storetest.Must(f.Store.Content(t.Context(), f.Caller.Owner, second.Item.Documents[0]))(t)))

		done := storetest.Must(f.Store.EraseWorkItem(t.Context(), f.Caller, second.Item.ID, domain.EraseRequest{}))(t)
		assert.Equal(t, domain.Erasure{Runs: []domain.RunID{}, Revisions: 1, Files: 1, Left: []domain.Remnant{}}, done)
		assert.Empty(t, f.Place.Holding(t, marker))
		assert.Equal(t, new(f.Caller.Actor()), storetest.Must(f.Store.WorkItem(t.Context(), second.Item.ID, 2))(t).ErasedBy)
	})
}

func TestErasureLeavesNoGuessableHashAndTellsCaches(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		forgotten := make(chan domain.RunID, 8)
		f.Store.OnErasure(func(run domain.RunID) { forgotten <- run })
		proposal := f.Proposal(f.Propose())
		hashes := []domain.Digest{f.Call(proposal.CallID).Fingerprint, domain.Digest(proposal.Marker)}
		for _, trait := range proposal.Action.Traits("the same mail") {
			hashes = append(hashes, trait.Value)
		}
		f.Cancel()
		erase(t, f, domain.EraseRequest{Preview: true})
		for _, hash := range hashes {
			require.NotEmpty(t, f.Place.Holding(t, string(hash)))
		}
		erase(t, f, domain.EraseRequest{})
		for _, hash := range hashes {
			assert.Empty(t, f.Place.Holding(t, string(hash)))
		}
		for run := range forgotten {
			if run == f.RunID {
				break
			}
		}
	})
}
