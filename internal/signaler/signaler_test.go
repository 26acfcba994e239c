package signaler_test

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
	"github.com/countersign/countersign/workflows"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func TestOnlyAnOperatorsTerminationCancelsARun(t *testing.T) {
	t.Parallel()
	ctx, overgrown := t.Context(), storetest.NewFixture(t, storetest.SQLite, storetest.External)
	stopped := overgrown.Start(overgrown.Caller, storetest.External)
	temporal := temporaltest.New(t).Client()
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

func TestWorkflowHasSearchAttributesOnlyIfTemporalHasBoth(t *testing.T) {
	t.Parallel()
	namespaces := map[string][]string{"none": nil, "one": {workflows.StatusAttribute}, "both": {workflows.StatusAttribute, workflows.ReasonAttribute}}
	server := temporaltest.New(t, slices.Collect(maps.Keys(namespaces))...)
	for namespace, names := range namespaces {
		t.Run(namespace, func(t *testing.T) {
			ctx, f := t.Context(), storetest.NewFixture(t, storetest.SQLite, storetest.External)
			temporal := storetest.Must(client.Dial(client.Options{HostPort: server.Address, Namespace: namespace, Logger: silent}))(t)
			t.Cleanup(temporal.Close)
			for _, name := range names {
				storetest.Must(temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
					Namespace: namespace, SearchAttributes: map[string]enums.IndexedValueType{name: enums.INDEXED_VALUE_TYPE_KEYWORD}}))(t)
				require.Eventually(t, func() bool {
					_, err := temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: name + " = 'x'"})
					return err == nil
				}, time.Minute, 50*time.Millisecond)
			}
			signals := &signaler.Signaler{Temporal: temporal, TaskQueue: "no-worker", Store: f.Store}
			for _, run := range []*storetest.Fixture{f, f.Start(f.Caller, storetest.External)} {
				require.NoError(t, signals.Start(ctx, run.RunID))
				events := temporal.GetWorkflowHistory(ctx, string(run.RunID), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
				require.True(t, events.HasNext())
				started := storetest.Must(events.Next())(t).GetWorkflowExecutionStartedEventAttributes()
				var input workflows.Input
				require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(started.GetInput(), &input))
				_, indexed := started.GetSearchAttributes().GetIndexedFields()[workflows.StatusAttribute]
				assert.Equal(t, namespace == "both", indexed)
				assert.Equal(t, indexed, input.Attributes != nil)
			}
		})
	}
}
