package signaler_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
	"github.com/countersign/countersign/workflows"
)

func TestOnlyAnOperatorsTerminationCancelsARun(t *testing.T) {
	t.Parallel()
	ctx, overgrown := t.Context(), storetest.NewFixture(t, storetest.SQLite, storetest.External)
	stopped := overgrown.Start(overgrown.Caller, storetest.External)
	temporal := storetest.Must(client.Dial(client.Options{HostPort: temporaltest.New(t).Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}))(t)
	t.Cleanup(temporal.Close)
	signals := &signaler.Signaler{Temporal: temporal, TaskQueue: "no-worker", Store: overgrown.Store}
	status := func(id domain.RunID) enums.WorkflowExecutionStatus {
		return storetest.Must(temporal.DescribeWorkflowExecution(ctx, string(id), ""))(t).GetWorkflowExecutionInfo().GetStatus()
	}
	approved := overgrown.Approve(overgrown.Propose())
	require.NoError(t, signals.Start(ctx, overgrown.RunID))
	require.NoError(t, signals.Start(ctx, stopped.RunID))

	// Temporal terminates a workflow whose history passes 50 MiB, and refuses the signal that does it.
	ballast := strings.Repeat("x", 2_000_000)
	for i := 0; i < 30 && temporal.SignalWorkflow(ctx, string(overgrown.RunID), "", string(workflows.SignalWake), ballast) == nil; {
		i++
	}
	require.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED, status(overgrown.RunID))
	require.NoError(t, signals.Signal(ctx, overgrown.RunID, workflows.SignalWake))
	assert.Equal(t, domain.ProposalApproved, overgrown.Proposal(approved).Status)
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, status(overgrown.RunID))

	require.NoError(t, temporal.TerminateWorkflow(ctx, string(stopped.RunID), "", "enough"))
	require.NoError(t, signals.Signal(ctx, stopped.RunID, workflows.SignalWake))
	assert.Equal(t, domain.RunCancelled, stopped.Run().Status)
}
