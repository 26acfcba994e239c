//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflow/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

// On Postgres one worker freezes and another takes over. On SQLite the whole server freezes, and only Temporal stays awake.
func TestSenderFrozenPastItsLease(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		want := setup{database: database, gmail: true, apart: database == storetest.Postgres}
		if database == storetest.SQLite {
			want.args = []string{"--temporal-address", temporaltest.New(t).Address}
		}
		s := newSite(t, want)
		sender := s.server
		if database == storetest.Postgres {
			sender = s.worker()
		}
		run := s.external()
		proposal, gate := s.propose(run, note("Frozen")), s.gmail.HoldSendReply()
		s.gmail.Lag()
		s.approve(proposal)
		reach(t, gate.Reached)

		sender.signal(syscall.SIGSTOP)
		if database == storetest.Postgres {
			s.worker()
			s.outcome(proposal, domain.ProposalUnknown)
		} else {
			operator := s.operator()
			require.Eventually(t, func() bool {
				described, err := operator.DescribeWorkflowExecution(t.Context(), string(run.ID), "")
				return err == nil && slices.ContainsFunc(described.GetPendingActivities(), func(a *workflow.PendingActivityInfo) bool { return a.GetAttempt() > 1 })
			}, patience, 100*time.Millisecond)
		}
		sender.signal(syscall.SIGCONT)
		s.outcome(proposal, domain.ProposalUnknown)
		gate.Release()

		receipt := s.outcome(proposal, domain.ProposalExecuted).Receipt
		assert.Equal(t, domain.ReceiptResponse, receipt.Source)
		assert.Equal(t, s.gmail.Accepted()[0].ID, receipt.MessageID)
		must(s.api.FinishRun(t.Context(), run.ID, domain.FinishRequest{}))(t)
		s.closed(run)
		assert.Equal(t, 1, s.gmail.SendPosts())
		assert.Equal(t, receipt, s.verified(run).Actions[0].Receipt)
	})
}

func TestStoppingWaitsForASendInFlight(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{gmail: true})
	proposal, gate := s.propose(s.external(), note("Stopping")), s.gmail.HoldSendReply()
	s.gmail.Lag()
	s.approve(proposal)
	reach(t, gate.Reached)
	s.server.signal(syscall.SIGTERM)
	s.server.expect("Stopping")
	gate.Release()
	assert.Zero(t, s.server.wait())
	s.start()
	assert.Equal(t, domain.ProposalExecuted, s.proposal(proposal.ID).Status)
}

func TestServerStopsIfAnotherTemporalGetsInWhileItIsCutOff(t *testing.T) {
	t.Parallel()
	s, ctx := planSite(t, setup{}), t.Context()
	cluster := storetest.NewCluster(t)
	address := cluster.NewDatabase(t)
	s.args = append(s.args, "--database-url", address)
	s.start()
	require.NoError(t, cluster.Crash())
	assert.Equal(t, domain.CodeUnavailable, refusal(s.api.GetServer(ctx)))

	s.server.signal(syscall.SIGSTOP)
	require.NoError(t, cluster.Start())
	other := must(store.OpenPostgres(ctx, address))(t)
	defer func() { assert.NoError(t, other.Close()) }()
	defer must(other.Join(ctx, "another", func() {}))(t)()
	s.server.signal(syscall.SIGCONT)
	assert.Equal(t, 1, s.server.wait())
	assert.Contains(t, s.server.text(), "with the same Temporal")
}
