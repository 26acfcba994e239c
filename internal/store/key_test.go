package store_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func submitKeyed(f *storetest.Fixture, key string) (id domain.CallID) {
	f.Change(func(tx *store.RunTx) error {
		call, err := tx.Submit(f.Caller.Actor(), domain.CallRequest{Tool: domain.ToolMailSend, Key: key, Arguments: []byte("{}")}, domain.StepAssurance)
		if err == nil {
			id = call.ID
		}
		return err
	})
	return id
}

func proposeForCaller(f *storetest.Fixture, key string) domain.Call {
	id, work := submitKeyed(f, key), f.Acquire(domain.StepAssurance)
	f.Change(func(tx *store.RunTx) error {
		return tx.Propose(work.Lease, runstate.Candidate{
			Action:  domain.Action{Tool: domain.ToolMailSend, Arguments: work.Call.Arguments, Executor: domain.ExecutorCaller, ReportWithin: domain.Duration(domain.Day)},
			Verdict: domain.Verdict{ID: "vrd_1", Result: domain.Pass, Revision: 1, PolicyVersion: tx.Policy.Version}})
	})
	return f.Call(id)
}

func TestCallThatIsWithdrawnWhileItIsJudgedIsNeverProposed(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		id, work := submitKeyed(f, "A"), f.Acquire(domain.StepAssurance)
		f.Change(func(tx *store.RunTx) error { return tx.Withdraw(f.Caller.Actor(), tx.Call(id)) })
		_, err := f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error { return tx.Propose(work.Lease, runstate.Candidate{}) })
		assert.Equal(t, domain.CodeLeaseLost, domain.CodeOf(err))
		assert.Equal(t, domain.CodeWithdrawn, f.Call(id).Error.Code)
		assert.Empty(t, f.Due().Tasks)
	})
}

// No released fixture has a failed call with a key, so this takes the migration back and applies it again.
func TestFailureThatTheFirstReleaseRecordedFreesNoKey(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		call := proposeForCaller(f, "A")
		f.Approve(call.ProposalID)
		f.Change(func(tx *store.RunTx) error {
			proposal := f.Load(tx, call.ProposalID)
			if _, err := tx.ClaimForCaller(f.Caller.Actor(), proposal); err != nil {
				return err
			}
			return tx.ReportForCaller(f.Caller.Actor(), proposal, domain.ReportRequest{Outcome: domain.ProposalFailed})
		})
		counterOffer := func() error {
			history := storetest.Must(f.Store.KeyHistory(t.Context(), f.Caller.Owner, call.KeyHash))(t)
			_, err := history.Repeated(domain.CallRequest{Tool: call.Tool, Key: "A", Arguments: []byte(`{"less": true}`)})
			return err
		}
		require.NoError(t, counterOffer())

		require.NoError(t, f.Place.Exec(t.Context(), `DROP INDEX call_key_is_unique;
			ALTER TABLE calls DROP COLUMN key_round;
			ALTER TABLE calls DROP COLUMN invocation;
			ALTER TABLE calls DROP COLUMN keeps_key;
			CREATE UNIQUE INDEX call_key_is_unique ON calls (owner_id, key_hash) WHERE key_hash <> '';`))
		require.NoError(t, f.Place.Exec(t.Context(), string(storetest.Must(os.ReadFile("migrations/00019_counter_offers.sql"))(t))))
		assert.Equal(t, domain.CodeKeyReused, domain.CodeOf(counterOffer()))
	})
}

func TestProgramHearsOfEachCallThatItCanGoOnWith(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		hook := setWebhooks(t, f, domain.Webhook{Name: "shop", Events: []domain.NoticeKind{domain.NoticeDecided}})[0].ID
		heard := func() (ids []domain.CallID) {
			for batch := gatherNow(t, f, hook); batch != nil; batch = gatherNow(t, f, hook) {
				for _, notice := range batch.Notices {
					ids = append(ids, domain.CallID(notice.ID))
				}
				require.False(t, storetest.Must(f.Store.RecordPost(t.Context(), hook, batch.ID, nil))(t))
			}
			return ids
		}
		approved, rejected := proposeForCaller(f, "approved"), proposeForCaller(f, "rejected")
		f.Reject(f.Propose())
		assert.Empty(t, heard(), "a call without a key has no program to come back to it")
		f.Approve(approved.ProposalID)
		f.Reject(rejected.ProposalID)
		assert.ElementsMatch(t, []domain.CallID{approved.ID, rejected.ID}, heard())

		f.Change(func(tx *store.RunTx) error {
			proposal := f.Load(tx, approved.ProposalID)
			if _, err := tx.ClaimForCaller(f.Caller.Actor(), proposal); err != nil {
				return err
			}
			return tx.ReportForCaller(f.Caller.Actor(), proposal, domain.ReportRequest{Outcome: domain.ProposalExecuted})
		})
		assert.Empty(t, heard(), "it knows what it has reported")

		var many []domain.CallID
		for i := range 60 {
			many = append(many, proposeForCaller(f, fmt.Sprint(i)).ID)
		}
		f.Pause()
		for _, id := range many {
			f.Approve(f.Call(id).ProposalID)
		}
		assert.Empty(t, heard(), "nothing can be claimed during a pause")
		f.Change(func(tx *store.RunTx) error { return tx.Resume(f.Caller.Actor(), domain.ResumeRequest{}) })
		assert.ElementsMatch(t, many, heard())
	})
}
