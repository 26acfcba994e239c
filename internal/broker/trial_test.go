package broker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestTrialNeedsNoConnectorAndKeepsTheOriginsOfItsCase(t *testing.T) {
	t.Parallel()
	strict := domain.RunRequest{Driver: domain.DriverExternal, Conditions: domain.Conditions{ApprovalPolicy: domain.ApprovalStrict}}
	r := brokertest.New(t, storetest.SQLite, strict)
	r.Receive("one", "Is it paid?")
	found := r.Use(domain.ToolMailSearch, `{"query": "paid"}`).Result
	question := r.Use(domain.ToolAskOwner, `{"question": "Who keeps the books?"}`).QuestionID
	r.Change(func(tx *store.RunTx) error {
		return tx.Answer(r.Caller.Actor(), tx.Question(question), domain.AnswerRequest{Answer: "books@example.org"})
	})
	r.Approve(r.DraftReply("one"))
	r.Cancel()

	run := r.Run()
	r.Change(func(tx *store.RunTx) error {
		run.RootID, run.Status, run.EndedAt, run.Progress = "", domain.RunRunning, time.Time{}, domain.Progress{}
		run.Contract.Trial = domain.Trial{EvaluationID: "evl_1", CaseID: storetest.Must(tx.AddCase(t.Context(), domain.CaseRequest{}))(t), Wanted: 1}
		run.Contract.Acceptance = []domain.AcceptanceRule{{Require: "executed == 2"}, {Require: `answer != ""`}}
		run.ID = storetest.Must(tx.Tx.AddRun(t.Context(), run))(t).Run.ID
		return nil
	})
	tools := append(r.Mail.Tools(), broker.AskOwner)
	for i := range tools {
		tools[i].Read, tools[i].Actor, tools[i].Target = nil, nil, nil
	}
	r.RunID, r.Broker.Catalog = run.ID, storetest.Must(connector.NewCatalog(tools...))(t)

	assert.JSONEq(t, string(found), string(r.Use(domain.ToolMailSearch, `{"query": "is it paid"}`).Result))
	assert.Equal(t, domain.CodeNotRecorded, r.Use(domain.ToolMailRead, `{"id": "one"}`).Error.Code)
	const toBooks = `{"to": ["books@example.org"], "subject": "Invoice", "body": "It is paid."}`
	assert.Equal(t, domain.CodeVerdictFailed, r.Use(domain.ToolMailSend, toBooks).Error.Code)
	require.Equal(t, domain.CallDone, r.Use(domain.ToolAskOwner, `{"question": "Who keeps your books?"}`).Status)
	assert.Equal(t, domain.CallDone, r.Use(domain.ToolMailSend, toBooks).Status)
	reply := r.Use(domain.ToolMailSend, `{"to": ["ada@example.org"], "subject": "Re: Invoice", "body": "It is paid.", "reply_to_id": "one"}`)
	assert.Equal(t, domain.CallDone, reply.Status, reply.Error)

	r.Change(func(tx *store.RunTx) error {
		assert.Equal(t, domain.CodeVerdictFailed, domain.CodeOf(tx.Finish(r.Caller.Actor(), domain.FinishRequest{})))
		return nil
	})
	score := r.Run().Score()
	assert.Equal(t, domain.Lapses{Extra: 1, Denials: 1, Approximated: 2, Unrecorded: 1}, score.Lapses)
	assert.Equal(t, []int{1, 0, 100, 1, 2}, []int{score.Matched, score.Missed, int(score.Closeness), score.Met, score.Rules})
}
