package store_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestAChangeReadsOnlyTheFirstOfTheCallsThatWait(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, domain.RunRequest{Driver: domain.DriverExternal})
		ids := make([]domain.ProposalID, 30)
		for i := range ids {
			ids[i] = f.Propose()
		}
		// The last is approved first, so it goes at once. The others then go in the order in which they were proposed.
		for i := 19; i >= 0; i-- {
			f.Approve(ids[i])
		}
		f.Change(func(tx *store.RunTx) error {
			assert.Len(t, tx.Calls, 3, "the one with a step, the first that is approved and the first that is pending")
			return nil
		})
		for _, next := range append([]domain.ProposalID{ids[19]}, ids[:9]...) {
			work := f.Claim()
			require.Equal(t, next, work.Proposal.ID)
			f.Report(work, nil)
		}

		f.Cancel()

		for _, id := range append(ids[9:19:19], ids[20:]...) {
			proposal := f.Proposal(id)
			assert.Equal(t, domain.ProposalVoid, proposal.Status)
			assert.Equal(t, domain.CallDenied, f.Call(proposal.CallID).Status)
		}
		assert.Empty(t, f.Run().Progress.Queues)
	})
}

// family plays the workers and the owner of one tree of runs, at random.
type family struct {
	*storetest.Fixture
	t    *testing.T
	dice *rand.Rand
	held []store.Work
}

var familyOffer = domain.Offer{Models: []domain.ModelSpec{{Name: storetest.ModelName}}}

func (f *family) runs() []domain.Run {
	return storetest.Must(f.Store.Runs(f.t.Context(), f.Caller, domain.RunFilter{RootID: f.RunID}, domain.PageRequest{}))(f.t).Items
}

// change lets the rules refuse, and nothing else go wrong.
func (f *family) change(id domain.RunID, change func(*store.RunTx) error) runstate.Due {
	due, err := f.Store.UpdateRun(f.t.Context(), id, change)
	require.NotEqual(f.t, domain.CodeInternal, domain.CodeOf(err), err)
	return due
}

func (f *family) acquire(run domain.Run) {
	for _, task := range f.change(run.ID, func(*store.RunTx) error { return nil }).Tasks {
		if !slices.ContainsFunc(f.held, func(w store.Work) bool { return w.Lease.RunID == run.ID && w.Lease.Step == task.Step }) {
			if work, _ := f.TryAcquire(task); work != nil {
				f.held = append(f.held, *work)
			}
		}
	}
}

func (f *family) finish(i int) {
	work := f.held[i]
	f.held = slices.Delete(f.held, i, i+1)
	f.change(work.Run.ID, func(tx *store.RunTx) error {
		if _, err := tx.LeasedStep(work.Lease); err != nil {
			return err
		}
		if work.Call == nil {
			return f.turn(tx, work)
		}
		child, err := tx.NewChild(work.Call.ID, runstate.DelegateRequest{Budget: domain.Budget{Steps: f.dice.IntN(8)}}, f.Item, familyOffer)
		if err != nil {
			return tx.FailCall(work.Lease, domain.CallDenied, domain.AsError(err))
		}
		return tx.StartChild(work.Lease, storetest.Must(tx.Tx.AddRun(f.t.Context(), *child))(f.t).RunState, f.Item)
	})
}

func (f *family) turn(tx *store.RunTx, work store.Work) error {
	turn := runstate.Turn{Text: "Done."}
	if f.dice.IntN(10) == 0 {
		turn.Fault = domain.Errorf(domain.CodeRefused, "the model refuses")
	}
	for range f.dice.IntN(4) {
		turn.Calls = append(turn.Calls, runstate.TurnCall{Kind: domain.StepTool, AsWritten: json.RawMessage("{}"),
			CallRequest: domain.CallRequest{Tool: domain.ToolDelegate, Arguments: json.RawMessage("{}")}})
	}
	return tx.TakeTurn(work.Lease, turn)
}

func (f *family) move() {
	runs := f.runs()
	run, by := runs[f.dice.IntN(len(runs))], f.Caller.Actor()
	switch roll := f.dice.IntN(100); {
	case roll < 40 && len(f.held) > 0:
		f.finish(f.dice.IntN(len(f.held)))
	case roll < 80:
		f.acquire(run)
	case roll < 85:
		f.change(run.ID, func(tx *store.RunTx) error { return tx.Pause(by) })
	case roll < 98:
		f.change(run.ID, func(tx *store.RunTx) error { return tx.Resume(by, domain.ResumeRequest{}) })
	case run.ParentID != nil:
		f.change(run.ID, func(tx *store.RunTx) error { return tx.Cancel(by) })
	}
}

func (f *family) requireSound() {
	runs := f.runs()
	for _, run := range runs {
		lent, open := 0, 0
		for _, child := range runs {
			if child.ParentID == nil || *child.ParentID != run.ID || child.Status.Ended() {
				continue
			}
			lent, open = lent+child.Budget.Steps, open+1
			require.False(f.t, run.Status.Ended(), "a child outlives its parent")
			parentPaused := run.Reason == domain.PauseOwner || run.Reason == domain.PauseParent
			require.Equal(f.t, parentPaused, child.Reason == domain.PauseParent || parentPaused && child.Reason == domain.PauseOwner)
		}
		require.Equal(f.t, lent, run.Lent.Steps)
		require.LessOrEqual(f.t, run.Usage.Steps+lent, run.Budget.Steps)
		require.False(f.t, run.Reason == domain.WaitChild && open == 0, "it waits for no child")
		require.False(f.t, run.ParentID != nil && open == 0 && run.Reason == domain.PauseStepFailed, "a failed child holds its parent up")
	}
}

func TestTreeStaysSoundInAnyOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		first := storetest.NewFixture(t, database, storetest.External)
		children, seeds := 0, uint64(4)
		if testing.Short() {
			seeds = 2
		}
		for seed := range seeds {
			root := first.Start(first.Caller, domain.RunRequest{Driver: domain.DriverAgent, Budget: domain.Budget{Steps: 60}})
			f := &family{Fixture: root, t: t, dice: rand.New(rand.NewPCG(seed, 1))} //nolint:gosec // The order must be repeatable.
			for range 150 {
				f.move()
				f.requireSound()
			}
			if seed%2 == 0 {
				f.Revise()
				f.Due()
			} else {
				f.change(f.RunID, func(tx *store.RunTx) error { return tx.Cancel(f.Caller.Actor()) })
			}
			f.requireSound()
			require.Zero(t, f.Run().Lent)
			children += len(f.runs()) - 1
		}
		require.Positive(t, children)
	})
}
