package evidence_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestReportSaysWhoApprovedWhatEvenOnceContentIsErased(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	verify := func() evidence.Report {
		return storetest.Must(evidence.Verify(encode(t, sign(t, serverKey, f.Run(), f.Ledger())), evidence.PublicKey(serverKey)))(t)
	}
	report := verify()
	require.Len(t, report.Actions, 1)
	action := *report.Actions[0]
	assert.Equal(t, "Invoices", report.Title)
	assert.Zero(t, report.Erased)
	assert.Equal(t, domain.ProposalExecuted, action.Status)
	assert.Equal(t, []domain.Decision{*f.Proposal(action.ProposalID).Decision}, action.Decisions)
	assert.Contains(t, string(action.Terms.Arguments), "It is paid.")
	assert.Equal(t, "sent-1", action.Receipt.MessageID)

	withContent := len(slices.DeleteFunc(f.Ledger(), func(event domain.Event) bool { return event.Content == nil }))
	assert.Nil(t, report.Erasure)
	f.Cancel()
	storetest.Must(f.Store.EraseRun(t.Context(), f.Caller, f.RunID, domain.EraseRequest{}))(t)
	report, action.Terms, action.Receipt = verify(), nil, nil
	assert.Equal(t, withContent, report.Erased)
	assert.Equal(t, []*evidence.Action{&action}, report.Actions)
	assert.Equal(t, &evidence.Erasure{At: f.Run().ErasedAt, By: f.Caller.Actor()}, report.Erasure)
}

func TestMissingContentIsNotAnErasure(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	verify := func(events []domain.Event) error {
		_, err := evidence.Verify(encode(t, sign(t, serverKey, f.Run(), events)), "")
		return err
	}
	first := f.Ledger()[0]
	require.NoError(t, f.Place.Exec(t.Context(), "UPDATE events SET content = NULL, salt = '' WHERE seq = 1"))
	require.ErrorContains(t, verify(f.Ledger()), "the content of event 1 is missing, and the ledger records no erasure")

	f.Cancel()
	storetest.Must(f.Store.EraseRun(t.Context(), f.Caller, f.RunID, domain.EraseRequest{}))(t)
	assert.ErrorContains(t, verify(append([]domain.Event{first}, f.Ledger()[1:]...)), "event 1 still has its content")
}

// rechain makes a sound chain of any events, as someone with the server's key could.
func rechain(t *testing.T, run domain.Run, events []domain.Event) domain.Evidence {
	t.Helper()
	run.Progress = domain.Progress{}
	for i := range events {
		event := &events[i]
		if event.Seq, event.PrevHash = i+1, run.Progress.Head; event.Content != nil {
			event.ContentHash = domain.ContentHash(event.Salt, storetest.Must(domain.Canonical(event.Content))(t))
		}
		event.Hash = storetest.Must(domain.DigestOfJSON(event.EventHeader))(t)
		run.Progress.Events, run.Progress.Head = event.Seq, event.Hash
	}
	return sign(t, serverKey, run, events)
}

func TestSignedLedgerThatBreaksTheRulesFails(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	type ledger = []domain.Event
	created, approved := indexOf(f.Ledger(), domain.EventProposalCreated), indexOf(f.Ledger(), domain.EventProposalApproved)
	claimed := indexOf(f.Ledger(), domain.EventProposalExecuting)
	edit := func(i int, change func(*domain.Event)) func(ledger) ledger {
		return func(events ledger) ledger {
			change(&events[i])
			return events
		}
	}
	for want, change := range map[string]func(ledger) ledger{
		"from pending to executing":  func(events ledger) ledger { return slices.Delete(events, approved, approved+1) },
		"from executed to executing": func(events ledger) ledger { return append(events, events[claimed]) },
		"was made twice":             func(events ledger) ledger { return append(events, events[created:]...) },
		"not approved by a person":   edit(approved, func(event *domain.Event) { event.Actor.Kind = domain.ActorAgent }),
		"with that digest was made":  edit(approved, func(event *domain.Event) { event.Data.Digest = "another" }),
		"from pending to receipt":    edit(approved, func(event *domain.Event) { event.Type = domain.EventProposalReceipt }),
		"from pending to executed": edit(approved, func(event *domain.Event) {
			event.Type, event.Content = domain.EventProposalExecuted, json.RawMessage(`{"run": {}}`)
		}),
		"does not match its digest": edit(created, func(event *domain.Event) {
			event.Content = bytes.Replace(event.Content, []byte("is paid"), []byte("is due"), 1)
		}),
	} {
		_, err := evidence.Verify(encode(t, rechain(t, f.Run(), change(f.Ledger()))), "")
		assert.ErrorContains(t, err, want)
	}
}
