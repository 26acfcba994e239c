package worker

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
	"github.com/countersign/countersign/workflows"
)

var record = flag.Bool("record", false, "save workflow histories as the replay fixtures in workflows/testdata")

// The worker and Temporal are real. Temporal is told to find a history long at 50 events, so that the fixtures stay small.
func TestRunGoesOnAcrossAContinueAsNew(t *testing.T) {
	server := temporaltest.WithFlags(t, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=50",
		"--search-attribute", workflows.StatusAttribute+"=Keyword", "--search-attribute", workflows.ReasonAttribute+"=Keyword")
	ctx, r := t.Context(), brokertest.New(t, storetest.SQLite, storetest.External)
	temporal := storetest.Must(client.Dial(client.Options{HostPort: server.Address, Logger: silent, Identity: "worker"}))(t)
	t.Cleanup(temporal.Close)
	signals := &signaler.Signaler{Temporal: temporal, TaskQueue: queue, Store: r.Store}
	execution := func() string {
		return storetest.Must(temporal.DescribeWorkflowExecution(ctx, string(r.RunID), ""))(t).GetWorkflowExecutionInfo().GetExecution().GetRunId()
	}
	waitsFor := func(reason domain.Reason) {
		require.Eventually(t, func() bool {
			live, _ := signals.Live(ctx, r.RunID) // It fails until the worker has the workflow.
			return live.Reason == reason && len(live.Current) == 0
		}, patience, 20*time.Millisecond)
	}
	mail := r.Draft("")
	require.NoError(t, signals.Start(ctx, r.RunID))
	first := execution()
	t.Cleanup(storetest.Must(Start(ctx, signals, stepsOf(r)))(t))

	for signalled := 0; execution() == first; signalled++ {
		require.Less(t, signalled, 30, "the workflow did not continue as new")
		require.NoError(t, signals.Signal(ctx, r.RunID, workflows.SignalWake))
		waitsFor(domain.WaitApproval)
	}
	second := execution()
	r.Approve(mail)
	require.NoError(t, signals.SignalAbout(ctx, r.RunID, workflows.SignalApproval, mail))
	waitsFor(domain.WaitCaller)
	r.Change(func(tx *store.RunTx) error { return tx.Finish(r.Caller.Actor(), domain.FinishRequest{}) })
	require.NoError(t, signals.Signal(ctx, r.RunID, workflows.SignalFinish))
	var result workflows.Result
	require.NoError(t, temporal.GetWorkflow(ctx, string(r.RunID), first).Get(ctx, &result))
	assert.Equal(t, domain.RunCompleted, result.Status)
	assert.Len(t, r.Sent(), 1)

	assert.Equal(t, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW, replay(t, temporal, r.RunID, first, "continues_as_new"))
	assert.Equal(t, enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, replay(t, temporal, r.RunID, second, "continued_as_new"))
}

// replay checks that a finished execution replays, saves it if asked to, and returns the type of its last event.
func replay(t *testing.T, temporal client.Client, id domain.RunID, execution, fixture string) enums.EventType {
	t.Helper()
	var recorded history.History
	for events := temporal.GetWorkflowHistory(t.Context(), string(id), execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event := storetest.Must(events.Next())(t)
		if queue := event.GetWorkflowTaskScheduledEventAttributes().GetTaskQueue(); queue.GetKind() == enums.TASK_QUEUE_KIND_STICKY {
			queue.Name = "worker" // It has this machine's name in it.
		}
		recorded.Events = append(recorded.Events, event)
	}
	if *record {
		text := storetest.Must(temporalproto.CustomJSONMarshalOptions{Indent: " "}.Marshal(&recorded))(t)
		require.NoError(t, os.WriteFile(filepath.Join("..", "workflows", "testdata", fixture+".json"), text, 0o600))
	}
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflow(workflows.Run)
	require.NoError(t, replayer.ReplayWorkflowHistory(silent, &recorded))
	return recorded.Events[len(recorded.Events)-1].GetEventType()
}
