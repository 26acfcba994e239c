package worker

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/countersign/countersign/activities"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
	"github.com/countersign/countersign/workflows"
)

const (
	outage = 15 * time.Minute
	// patience ends a test that hangs. It outlasts a worker's poll of Temporal, which can take 70 s to be repeated.
	patience = 3 * time.Minute
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // An outage fills the log.
	os.Exit(storetest.Main(m))
}

func stepsOf(r *brokertest.Rig) *activities.Activities {
	return &activities.Activities{Store: r.Store, Broker: r.Broker, Relay: &relay.Relay{Store: r.Store, Catalog: r.Broker.Catalog}}
}

// The workflow, its activities and Postgres are real. Temporal's test environment skips the waits.
func TestRunFinishesUnaidedAfterAnOutageOfTheDatabase(t *testing.T) {
	r := brokertest.New(t, storetest.Postgres, storetest.External, domain.DocumentUpload{Name: "notes.txt", Text: new("It is paid.")})
	cluster, mail := storetest.SharedCluster(), r.Draft("")
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	register(env, stepsOf(r))

	var read domain.CallID
	env.RegisterDelayedCallback(func() {
		r.Approve(mail)
		read = r.Submit(domain.StepTool, domain.ToolDocumentRead, `{"name": "notes.txt"}`)
		require.NoError(t, cluster.Crash())
		env.SignalWorkflow(string(workflows.SignalApproval), nil)
	}, time.Minute)
	env.RegisterDelayedCallback(func() {
		assert.Empty(t, r.Sent())
		require.NoError(t, cluster.Start())
	}, time.Minute+outage)
	env.RegisterDelayedCallback(func() {
		assert.Equal(t, domain.ProposalExecuted, r.Proposal(mail).Status)
		assert.Equal(t, domain.CallDone, r.Call(read).Status)
		r.Change(func(tx *store.RunTx) error { return tx.Finish(r.Caller.Actor(), domain.FinishRequest{}) })
		env.SignalWorkflow(string(workflows.SignalFinish), nil)
	}, time.Minute+outage+time.Minute)
	env.ExecuteWorkflow(workflows.RunWorkflow, workflows.Input{RunID: r.RunID})

	require.NoError(t, env.GetWorkflowError())
	assert.Equal(t, domain.RunCompleted, r.Run().Status)
	assert.Len(t, r.Sent(), 1)
}

// Temporal is real, and is killed. The sweep lives through the outage in synctest, where its calls hang and its waits are skipped.
// Each case has a database of its own, since on skipped time the sweep would not wait for a lock that the other's worker holds.
func TestRunsFinishUnaidedAfterAnOutageOfTemporal(t *testing.T) {
	t.Parallel()
	t.Run("one that is approved meanwhile", func(t *testing.T) {
		throughAnOutageOfTemporal(t, func(r *brokertest.Rig, mail domain.ProposalID) func() bool {
			r.Approve(mail)
			loseSignal(r.Fixture)
			return func() bool { return r.Proposal(mail).Status == domain.ProposalExecuted && len(r.Sent()) == 1 }
		})
	})
	t.Run("one that begins meanwhile", func(t *testing.T) {
		throughAnOutageOfTemporal(t, func(r *brokertest.Rig, _ domain.ProposalID) func() bool {
			begun := r.Start(r.Caller, storetest.External, domain.DocumentUpload{Name: "notes.txt", Text: new("It is paid.")})
			read := begun.Submit(domain.StepTool, domain.ToolDocumentRead, `{"name": "notes.txt"}`)
			return func() bool { return begun.Call(read).Status == domain.CallDone }
		})
	})
}

// throughAnOutageOfTemporal makes a change that cannot reach Temporal, and requires what it returns to come true afterwards.
func throughAnOutageOfTemporal(t *testing.T, meanwhile func(*brokertest.Rig, domain.ProposalID) (finished func() bool)) {
	server, r := temporaltest.New(t), brokertest.New(t, storetest.SQLite, storetest.External)
	temporal := server.Client()
	working := worker.New(temporal, queue, options)
	register(working, stepsOf(r))
	require.NoError(t, working.Start())
	t.Cleanup(working.Stop)
	signals, mail := &signaler.Signaler{Temporal: temporal, TaskQueue: queue, Store: r.Store}, r.Draft("")
	require.NoError(t, signals.Start(t.Context(), r.RunID))
	require.Eventually(t, func() bool {
		live, _ := signals.Live(t.Context(), r.RunID) // It fails until the worker has the workflow.
		return live.Reason == domain.WaitApproval
	}, patience, 20*time.Millisecond)

	server.Kill()
	finished := meanwhile(r, mail)

	outside := newPortal(t)
	synctest.Test(t, func(inside *testing.T) {
		back := time.Now().Add(outage)
		time.AfterFunc(outage-time.Second, func() {
			outside.do(func(ctx context.Context) {
				assert.Empty(t, r.Sent())
				server.Start()
				// A healthy Temporal may not yet serve workflows, and on skipped time the sweep would not wait for it.
				assert.Eventually(t, func() bool {
					_, err := temporal.DescribeWorkflowExecution(ctx, string(r.RunID), "")
					return err == nil
				}, patience, 20*time.Millisecond)
			})
		})
		sweepFor(inside, outage+callTimeout+2*sweepInterval, r.Place.Open(inside), route{temporal, func(call func(context.Context)) bool {
			if time.Now().Before(back) {
				return false
			}
			outside.do(call)
			return true
		}})
	})

	require.Eventually(t, finished, patience, 20*time.Millisecond)
}

// portal runs calls from synctest outside it, one at a time, where they can use the network. Skipped time stands still meanwhile.
type portal struct {
	calls chan func(context.Context)
	done  chan struct{}
}

func newPortal(t *testing.T) portal {
	p := portal{make(chan func(context.Context)), make(chan struct{})}
	t.Cleanup(func() { close(p.calls) })
	go func() {
		for call := range p.calls {
			call(t.Context())
			p.done <- struct{}{}
		}
	}()
	return p
}

func (p portal) do(call func(context.Context)) {
	p.calls <- call
	<-p.done
}
