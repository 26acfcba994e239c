package broker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestRunIsJudgedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.SetRules(domain.Rules{Custom: []domain.Rule{{Name: "title", Subject: domain.SubjectRun, Require: `run.title != "Invoices"`}}})
	storetest.Must(r.Broker.AssureRun(t.Context(), r.RunID))(t)
	require.Nil(t, r.Run().Verdict)

	r.Change(func(tx *store.RunTx) error { return tx.WantVerdict(r.Caller.Actor()) })
	assert.Empty(t, storetest.Must(r.Broker.AssureRun(t.Context(), r.RunID))(t).Tasks)
	assert.ErrorContains(t, r.Run().Verdict.Failure(), "rule:title")
}
