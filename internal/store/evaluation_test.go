package store_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// trialOf saves a run with one read and one rejected mail as a case, and returns a trial of it that the test drives.
func trialOf(t *testing.T, f *storetest.Fixture) (trial *storetest.Fixture, saved domain.CaseID) {
	f.Submit(domain.StepTool, domain.ToolMailRead, `{"id": "a"}`)
	lease := f.Acquire(domain.StepTool).Lease
	f.Change(func(tx *store.RunTx) error { return tx.CompleteCall(lease, json.RawMessage(`{"text":"Hello"}`)) })
	f.Reject(f.Propose())
	f.Cancel()
	run, trial := f.Run(), new(*f)
	f.Change(func(tx *store.RunTx) (err error) {
		saved, err = tx.AddCase(t.Context(), domain.CaseRequest{})
		run.RootID, run.Status, run.EndedAt, run.Progress = "", domain.RunRunning, time.Time{}, domain.Progress{}
		run.Contract.Trial = domain.Trial{EvaluationID: "evl_1", CaseID: saved}
		trial.RunID = storetest.Must(tx.Tx.AddRun(t.Context(), run))(t).Run.ID
		return err
	})
	return trial, saved
}

func TestTrialIsToldOfARejectionAndCanCommitNoProposalOrQuestion(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		trial, saved := trialOf(t, storetest.NewFixture(t, database, storetest.External))
		rulings := storetest.Must(trial.Store.DecidedActions(t.Context(), saved))(t)
		call := trial.Submit(domain.StepAssurance, domain.ToolMailSend, string(rulings[0].Arguments))
		lease := trial.Acquire(domain.StepAssurance).Lease
		candidate := runstate.Candidate{Action: rulings[0].Action, Verdict: domain.Verdict{Result: domain.Pass, Revision: 1, PolicyVersion: 1}}
		for _, bypass := range []func(*store.RunTx) error{
			func(tx *store.RunTx) error { return tx.Propose(lease, candidate) },
			func(tx *store.RunTx) error { return tx.Ask(lease, domain.Ask{Question: "May I?"}) },
		} {
			_, err := trial.Store.UpdateRun(t.Context(), trial.RunID, bypass)
			require.ErrorContains(t, err, "a trial can neither")
		}

		trial.Change(func(tx *store.RunTx) error {
			return tx.Simulate(lease, candidate, runstate.MatchAction(rulings, candidate.Action))
		})
		assert.Equal(t, "the owner rejected it: too curt", trial.Call(call).Error.Message)
		assert.Equal(t, domain.Lapses{Repeats: 1}, trial.Run().Score().Lapses)

		ended := []domain.Event{{EventHeader: domain.EventHeader{Type: domain.EventRunCancelled}}}
		trial.Cancel()
		state := runstate.RunState{Run: new(trial.Run())}
		assert.Empty(t, state.Notices(ended))
		state.Run.Contract.Trial = domain.Trial{}
		assert.Len(t, state.Notices(ended), 1)
	})
}
