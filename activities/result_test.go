package activities

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// finalResult does an attempt that Temporal is not to repeat. It returns the outcome, and the error's type if it failed.
func finalResult(t *testing.T, f *storetest.Fixture, task domain.Task, begin store.Begin) (_ runstate.Outcome, failure string) {
	t.Helper()
	steps := &Activities{Store: f.Store}
	due, err := steps.result(t.Context(), task, storetest.Must(steps.underLease(t.Context(), task, begin))(t))
	if err != nil {
		var final *temporal.ApplicationError
		require.ErrorAs(t, err, &final)
		require.True(t, final.NonRetryable())
		require.NoError(t, final.Details(&due))
		failure = final.Type()
	}
	assert.NotContains(t, string(storetest.Must(json.Marshal([]any{task, due}))(t)), "wombat", "history holds no content")
	require.Len(t, due.Outcomes, 1)
	return due.Outcomes[0], failure
}

// sending claims the step's proposal and records this outcome, as Relay does.
func sending(f *storetest.Fixture, cause *domain.Error) store.Begin {
	return store.Afterwards(func(ctx context.Context, work store.Work) (runstate.Due, error) {
		return f.Store.UpdateRun(ctx, f.RunID, func(tx *store.RunTx) error {
			if err := tx.LockHolds(ctx); err != nil {
				return err
			}
			_, err := tx.Claim(work.Lease, work.Proposal.Terms, "")
			tx.RecordOutcome(work.Lease, tx.Proposal(work.Proposal.ID), domain.Receipt{MessageID: "sent-1"}, cause)
			return err
		})
	})
}

func TestOnlyASendThatWentSucceeds(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		// before happens once the activity has been scheduled.
		before   func(*storetest.Fixture)
		cause    *domain.Error
		proposal domain.ProposalStatus
		failure  string
	}{
		"sent":             {nil, nil, domain.ProposalExecuted, ""},
		"refused":          {nil, domain.Errorf(domain.CodeRefused, "no wombat"), domain.ProposalFailed, "refused"},
		"no answer":        {nil, domain.Errorf(domain.CodeOutcomeUnknown, "a wombat cut the line"), domain.ProposalUnknown, "outcome_unknown"},
		"its sender died":  {func(f *storetest.Fixture) { f.Claim() }, nil, domain.ProposalUnknown, "outcome_unknown"},
		"cancelled first":  {(*storetest.Fixture).Cancel, nil, "", "cancelled"},
		"paused first":     {(*storetest.Fixture).Pause, nil, "", "pending"},
		"sent, told again": {func(f *storetest.Fixture) { f.Report(f.Claim(), nil) }, nil, "", ""},
		"refused, told again": {func(f *storetest.Fixture) { f.Report(f.Claim(), domain.Errorf(domain.CodeRefused, "no wombat")) },
			nil, "", "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
			id := f.Approve(f.Propose())
			task := f.Task(domain.StepRelay)
			assert.Equal(t, []any{domain.ToolMailSend, id}, []any{task.Tool, task.ProposalID})
			if tc.before != nil {
				tc.before(f)
			}
			outcome, failure := finalResult(t, f, task, sending(f, tc.cause))
			assert.Equal(t, []any{id, tc.proposal, tc.failure}, []any{outcome.ProposalID, outcome.Proposal, failure})
		})
	}
}

func TestResultOfACallSaysWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	r := brokertest.New(t, storetest.SQLite, storetest.External)

	call := r.Submit(domain.StepAssurance, domain.ToolMailSend, `{"to": ["wombat@example.org"], "subject": "Invoice", "body": "It is paid."}`)
	outcome, failure := finalResult(t, r.Fixture, r.Task(domain.StepAssurance), r.Broker.Begin)
	assert.Equal(t, runstate.Outcome{Step: 1, Status: domain.StepCompleted, Call: domain.CallPending, ProposalID: r.Call(call).ProposalID, Proposal: domain.ProposalPending}, outcome)
	assert.Empty(t, failure)

	// A tool that the run lacks is only a word of its driver's, so it stays out of the task.
	call = r.Submit(domain.StepTool, "wombat", `{}`)
	outcome, failure = finalResult(t, r.Fixture, r.Task(domain.StepTool), r.Broker.Begin)
	assert.Equal(t, r.Call(call).Status, outcome.Call)
	assert.Equal(t, string(r.Call(call).Error.Code), failure)
}

// An activity that v0.1.0 scheduled has no tool in its task.
func TestTaskWithNoLabelsIsStillTriedAgain(t *testing.T) {
	t.Parallel()
	f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
	f.Submit(domain.StepTool, domain.ToolMailSearch, `{}`)
	overtaken := store.Afterwards(func(context.Context, store.Work) (runstate.Due, error) { return f.Due(), nil })
	_, err := (&Activities{Store: f.Store}).underLease(t.Context(), domain.Task{RunID: f.RunID, Step: 1, Kind: domain.StepTool}, overtaken)
	var failure *temporal.ApplicationError
	require.ErrorAs(t, err, &failure)
	assert.False(t, failure.NonRetryable())
}
