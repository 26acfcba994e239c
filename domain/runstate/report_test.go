package runstate_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// eventfulRun has a denial, a rejection, an edit, a lost lease, a reconciled send and a refused answer.
func eventfulRun(t *testing.T) *harness {
	h := agent(t)
	h.run.Contract.Acceptance = []domain.AcceptanceRule{{Require: "executed == 1"}, {Require: "answer == 'Sent.'"}}
	h.acquire(domain.StepModel)
	h.Now = h.Now.Add(3 * time.Second)
	h.turn("", sendCall, sendCall, sendCall)
	require.NoError(t, h.assure(h.acquire(domain.StepAssurance), failingBody))
	rejected, edited := h.propose(), h.propose()
	h.turn("Waiting.")
	h.wait(time.Hour)
	require.NoError(t, h.reject(owner, rejected))
	edit, err := h.edit(owner, edited, "The invoice is now paid.")
	require.NoError(t, err)
	h.approve(edit)
	h.report(h.claim(), fault(domain.CodeOutcomeUnknown))
	h.lookInVain()
	assert.Equal(t, 1, reportOn(h.events).Evidence.Unknown)
	assert.False(t, reportOn(h.events).Evidence.Complete)
	h.wait(time.Second)
	require.NoError(t, h.reconcile(h.acquire(domain.StepReconcile), &receipt))
	h.turn("Hm.")
	h.turn("Done.")
	assert.Equal(t, domain.AcceptanceReport{Rules: 2, Met: 1, Refused: 1}, reportOn(h.events).Acceptance)
	h.turn("Sent.")
	return h
}

func TestAReportCountsWhatHappened(t *testing.T) {
	h := eventfulRun(t)
	report := reportOn(h.events)
	assert.Equal(t, domain.RunReport{RunID: h.run.ID, Status: domain.RunCompleted,
		Acceptance: domain.AcceptanceReport{Rules: 2, Met: 2, Refused: 1},
		Calls:      domain.CallsReport{Made: 3, Denied: 1},
		Proposals:  domain.ProposalsReport{Made: 2, Approved: 1, Edited: 1, Rejected: 1},
		Spent:      domain.Amount{Tokens: h.run.Usage.Tokens},
		Time:       domain.TimeReport{WorkingSeconds: 4, WaitingOwnerSeconds: 3600},
		Recoveries: domain.RecoveryReport{LostLeases: 1, Retries: 1, Reconciled: 1},
		Evidence:   domain.EvidenceReport{Complete: true, ChainWhole: true, Events: len(h.events), Effects: 1, Proven: 1, WithContent: report.Evidence.WithContent},
	}, report)
}

func TestAReportNeedsNoContent(t *testing.T) {
	h := eventfulRun(t)
	want := reportOn(h.events)
	for i := range h.events {
		h.events[i].Content, h.events[i].Salt = nil, ""
	}
	want.Evidence.Complete, want.Evidence.Missing = false, want.Evidence.WithContent
	assert.Equal(t, want, reportOn(h.events))
}

func TestAReportSeesAnAlteredLedger(t *testing.T) {
	events := eventfulRun(t).events
	without := func(kind domain.EventType) []domain.Event {
		return slices.DeleteFunc(slices.Clone(events), func(event domain.Event) bool { return event.Type == kind })
	}
	for _, kind := range []domain.EventType{domain.EventVerdictGiven, domain.EventProposalApproved, domain.EventProposalExecuting} {
		evidence := reportOn(without(kind)).Evidence
		assert.False(t, evidence.ChainWhole || evidence.Complete, kind)
		assert.Equal(t, []int{1, 0}, []int{evidence.Effects, evidence.Proven}, kind)
	}
	events[0].Content = json.RawMessage(`{"text":"other"}`)
	assert.False(t, reportOn(events).Evidence.ChainWhole)
}

func TestAReportCountsWhatAFailedTurnCost(t *testing.T) {
	h := agent(t)
	lease := h.acquire(domain.StepModel)
	h.must(func(s *runstate.RunState) error {
		return s.TakeTurn(lease, runstate.Turn{Charge: domain.Amount{Tokens: 7, CostUSD: 0.5}, Fault: fault(domain.CodeBadReply)})
	})
	h.turn("Done.")
	assert.Equal(t, domain.Amount{Tokens: 17, CostUSD: 0.5}, reportOn(h.events).Spent)
}

func TestChildrenShareTheirRootsClock(t *testing.T) {
	at := func(run domain.RunID, second int, kind domain.EventType, data domain.EventData) domain.Event {
		return domain.Event{EventHeader: domain.EventHeader{RunID: run, Type: kind, At: start.Add(time.Duration(second) * time.Second), Data: data}}
	}
	none := domain.EventData{}
	report := reportOn([]domain.Event{
		at("root", 0, domain.EventRunStarted, domain.EventData{Rules: 3}),
		at("root", 1, domain.EventRunWaiting, domain.EventData{Reason: domain.WaitChild}),
		at("root", 70, domain.EventChildEnded, domain.EventData{Tokens: 5}),
		at("root", 70, domain.EventRunWaiting, domain.EventData{Reason: domain.WaitCaller}),
		at("root", 100, domain.EventRunCancelled, none),
		at("root", 900, domain.EventRunErased, none),
	}, []domain.Event{
		at("a", 1, domain.EventRunStarted, domain.EventData{Rules: 1}),
		at("a", 2, domain.EventModelReplied, domain.EventData{Tokens: 5}),
		at("a", 5, domain.EventRunWaiting, domain.EventData{Reason: domain.WaitApproval}),
		at("a", 70, domain.EventRunCompleted, none),
	}, []domain.Event{at("b", 1, domain.EventRunStarted, none), at("b", 10, domain.EventRunCompleted, none)})
	assert.Equal(t, domain.TimeReport{WorkingSeconds: 10, WaitingOwnerSeconds: 60, WaitingOtherSeconds: 30}, report.Time)
	assert.Equal(t, domain.AcceptanceReport{Rules: 3}, report.Acceptance)
	assert.Equal(t, []int{2, 5}, []int{report.Children, report.Spent.Tokens})
	assert.Equal(t, domain.RunCancelled, report.Status)
}

func reportOn(ledgers ...[]domain.Event) domain.RunReport {
	var tally runstate.Tally
	for _, ledger := range ledgers {
		for _, event := range ledger {
			tally.Add(event)
		}
	}
	return tally.Report()
}
