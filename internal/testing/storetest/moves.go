package storetest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
)

// Change commits a change to the run.
func (f *Fixture) Change(change func(*store.RunTx) error) runstate.Due {
	f.t.Helper()
	return Must(f.Store.UpdateRun(f.t.Context(), f.RunID, change))(f.t)
}

// Due reviews the run as its workflow would.
func (f *Fixture) Due() runstate.Due { return f.Change(func(*store.RunTx) error { return nil }) }

// SkipWaits makes the steps that wait for a time due now.
func (f *Fixture) SkipWaits() {
	f.Change(func(tx *store.RunTx) error {
		for _, step := range tx.Steps {
			step.NotBefore = time.Time{}
		}
		return nil
	})
}

// Task returns the first task of a kind, which must be due.
func (f *Fixture) Task(kind domain.StepKind) domain.Task {
	f.t.Helper()
	tasks := f.Due().Tasks
	i := slices.IndexFunc(tasks, func(task domain.Task) bool { return task.Kind == kind })
	require.GreaterOrEqual(f.t, i, 0, "no %s step is due", kind)
	return tasks[i]
}

// Acquire starts an attempt at the first task of a kind.
func (f *Fixture) Acquire(kind domain.StepKind) store.Work {
	f.t.Helper()
	work, err := f.TryAcquire(f.Task(kind))
	require.NoError(f.t, err)
	require.NotNil(f.t, work)
	return *work
}

// Attempt does one attempt as an activity does, and returns the fault that it recorded, if any.
func (f *Fixture) Attempt(kind domain.StepKind, begin store.Begin) (err error) {
	f.t.Helper()
	var work store.Work
	var rest store.Rest
	Must(f.Store.Acquire(f.t.Context(), f.Task(kind), func(tx *store.RunTx, given store.Work) {
		work = given
		rest, err = begin(f.t.Context(), tx, work)
	}))(f.t)
	require.NotZero(f.t, work.Lease, "the step is not due")
	if rest != nil {
		_, err = rest(f.t.Context())
	}
	if err != nil {
		f.Change(func(tx *store.RunTx) error {
			tx.Fail(work.Lease, domain.AsError(err))
			return nil
		})
	}
	return err
}

// Submit makes an external driver's call.
func (f *Fixture) Submit(kind domain.StepKind, tool domain.ToolName, arguments string) (id domain.CallID) {
	request := domain.CallRequest{Tool: tool, Arguments: Must(domain.CanonicalArguments(json.RawMessage(arguments)))(f.t)}
	f.Change(func(tx *store.RunTx) error {
		id = Must(tx.Submit(f.Caller.Actor(), request, kind))(f.t).ID
		return nil
	})
	return id
}

// Propose makes a pending proposal with no connector behind it. It is always the same mail.
func (f *Fixture) Propose() domain.ProposalID { return f.ProposeTo(nil) }

// ProposeTo is Propose for a mail that these people must approve.
func (f *Fixture) ProposeTo(quorum domain.Quorum) domain.ProposalID {
	call := f.Submit(domain.StepAssurance, domain.ToolMailSend, `{"to": ["Ada <ada@example.org>"], "subject": "Invoice", "body": "It is paid."}`)
	work := f.Acquire(domain.StepAssurance)
	action := domain.Action{Tool: domain.ToolMailSend, Target: domain.LocalTarget, Arguments: work.Call.Arguments, Recipients: []string{"ada@example.org"}}
	f.Change(func(tx *store.RunTx) error {
		verdict := Must(policy.NewAssurance(tx.Policy))(f.t).Judge(domain.NewID[domain.VerdictID]("vrd", tx.Random), tx.Facts())
		verdict.Quorum = quorum
		return tx.Propose(work.Lease, runstate.Candidate{Action: action, Verdict: verdict, Traits: action.Traits("the same mail")})
	})
	return f.Call(call).ProposalID
}

// Load returns one of a locked run's proposals, wherever it waits.
func (f *Fixture) Load(tx *store.RunTx, id domain.ProposalID) *domain.Proposal {
	return Must(tx.LoadProposal(f.t.Context(), id))(f.t)
}

// Approve gives the owner's yes.
func (f *Fixture) Approve(id domain.ProposalID) domain.ProposalID {
	f.Change(func(tx *store.RunTx) error {
		return tx.Approve(f.Caller.Actor(), f.Load(tx, id), domain.ApproveRequest{Digest: f.Load(tx, id).Digest})
	})
	return id
}

// Reject gives the owner's no.
func (f *Fixture) Reject(id domain.ProposalID) {
	f.Change(func(tx *store.RunTx) error {
		return tx.Reject(f.Caller.Actor(), f.Load(tx, id), domain.RejectRequest{Reason: "too curt"})
	})
}

// Claim takes the claim on the approved proposal that is next to go.
func (f *Fixture) Claim() store.Work {
	work := f.Acquire(domain.StepRelay)
	f.Change(func(tx *store.RunTx) error {
		require.NoError(f.t, tx.LockHolds(f.t.Context()))
		require.True(f.t, Must(tx.Claim(work.Lease, work.Proposal.Terms, ""))(f.t))
		return nil
	})
	return work
}

// Report tells what became of a claim. A nil cause is a receipt.
func (f *Fixture) Report(work store.Work, cause *domain.Error) {
	f.Change(func(tx *store.RunTx) error {
		require.NoError(f.t, tx.LockHolds(f.t.Context()))
		tx.RecordOutcome(work.Lease, Must(tx.LoadProposal(f.t.Context(), work.Proposal.ID))(f.t), domain.Receipt{MessageID: "sent-1"}, cause)
		return nil
	})
}

// Pause is the owner's pause.
func (f *Fixture) Pause() {
	f.Change(func(tx *store.RunTx) error { return tx.Pause(f.Caller.Actor()) })
}

// Cancel is the owner's cancel.
func (f *Fixture) Cancel() {
	f.Change(func(tx *store.RunTx) error { return tx.Cancel(f.Caller.Actor()) })
}

// TryAcquire starts an attempt at a task's step. The work is nil if the step is not due.
func (f *Fixture) TryAcquire(task domain.Task) (work *store.Work, err error) {
	if _, err := f.Store.Acquire(f.t.Context(), task, func(_ *store.RunTx, given store.Work) { work = &given }); err != nil {
		return nil, err
	}
	return work, nil
}

// Remember saves an entry as if the run had written it and the owner had approved.
func (f *Fixture) Remember(kind domain.MemoryKind, text string) domain.Memory {
	source := domain.MemorySource{CallID: domain.NewID[domain.CallID]("call", store.Random), By: f.Caller.Actor()}
	entry := domain.MemoryWrite{Kind: kind, Text: text, Reason: "test"}.Entry(f.Run(), source, Must(f.Store.Now(f.t.Context()))(f.t))
	f.update(func(tx *store.Tx) error { return tx.AddMemory(f.t.Context(), entry) })
	return entry
}

// Forget deletes an entry.
func (f *Fixture) Forget(id domain.MemoryID) {
	f.update(func(tx *store.Tx) error {
		_, err := tx.DeleteMemory(f.t.Context(), f.Caller.Owner, id)
		return err
	})
}
