package worker

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// The tests of the sweep run in synctest, where waiting takes no time.

// route stands between the sweep and Temporal. A call hangs, unless pass lets it through.
type route struct {
	client.Client
	pass func(call func(context.Context)) bool
}

func (r route) send(ctx context.Context, call func(context.Context) error) (err error) {
	if r.pass(func(ctx context.Context) { err = call(ctx) }) {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

func (r route) SignalWorkflow(ctx context.Context, id, run, signal string, payload any) error {
	return r.send(ctx, func(ctx context.Context) error { return r.Client.SignalWorkflow(ctx, id, run, signal, payload) })
}

func (r route) DescribeWorkflowExecution(ctx context.Context, id, run string) (reply *workflowservice.DescribeWorkflowExecutionResponse, err error) {
	err = r.send(ctx, func(ctx context.Context) (err error) {
		reply, err = r.Client.DescribeWorkflowExecution(ctx, id, run)
		return err
	})
	return reply, err
}

func (r route) ExecuteWorkflow(ctx context.Context, options client.StartWorkflowOptions, name any, args ...any) (run client.WorkflowRun, err error) {
	err = r.send(ctx, func(ctx context.Context) (err error) {
		run, err = r.Client.ExecuteWorkflow(ctx, options, name, args...)
		return err
	})
	return run, err
}

var hanging = route{pass: func(func(context.Context)) bool { return false }}

// sweepFor lets the sweep run for a length of skipped time.
func sweepFor(t *testing.T, length time.Duration, records *store.Store, temporal client.Client) {
	ctx, stop := context.WithTimeout(t.Context(), length)
	defer stop()
	(&sweeper{signals: &signaler.Signaler{Temporal: temporal, TaskQueue: queue, Store: records}}).run(ctx)
}

const queue = "test"

// expired returns a run that has ended, and whose retention has too.
func expired(f *storetest.Fixture) *storetest.Fixture {
	run := f.Start(f.Caller, domain.RunRequest{Driver: domain.DriverExternal, Conditions: domain.Conditions{Retention: 1}})
	run.Cancel()
	return run
}

func loseSignal(f *storetest.Fixture) {
	f.Change(func(tx *store.RunTx) error { tx.NeedsWake(); return nil })
}

func TestHangingTemporalHoldsUpNoErasure(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
		loseSignal(f)
		old, memory := expired(f), f.Remember(domain.MemoryUser, "Sign with cheers.")
		require.NoError(t, f.Place.Exec(t.Context(), fmt.Sprintf("UPDATE memories SET expires_at = 1 WHERE id = '%s'", memory.ID)))

		sweepFor(t, 3*sweepInterval, f.Store, hanging)
		assert.True(t, old.Run().Erased())
		requireNone(t, f, "memories", "an expired memory is left")
		requireNone(t, f, "runs WHERE report_wanted > report_made", "a report is not stored")
		requireNone(t, f, "unwiped", "erased bytes are still in the file")
	})
}

// requireNone fails if a SQLite table, with any condition, has rows.
func requireNone(t *testing.T, f *storetest.Fixture, rows, message string) {
	t.Helper()
	assert.NoError(t, f.Place.Exec(t.Context(), "CREATE TEMP TABLE found (count CHECK (count = 0)); INSERT INTO found SELECT count(*) FROM "+rows), message)
}

func TestCallThatHangsHoldsUpNoOtherRun(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
		runs := []*storetest.Fixture{f, f.Start(f.Caller, storetest.External), f.Start(f.Caller, storetest.External)}
		for _, run := range runs {
			loseSignal(run)
		}
		var tried sync.Map
		sweepFor(t, 10*time.Minute, f.Store, signalled{hanging, &tried})
		for _, run := range runs {
			_, found := tried.Load(string(run.RunID))
			assert.True(t, found)
		}
	})
}

// signalled notes each workflow that is sent a signal in time.
type signalled struct {
	route
	workflows *sync.Map
}

func (s signalled) SignalWorkflow(ctx context.Context, id, run, signal string, payload any) error {
	if ctx.Err() == nil {
		s.workflows.Store(id, true)
	}
	return s.route.SignalWorkflow(ctx, id, run, signal, payload)
}

func TestRunsThatKeepFailingHoldUpNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
		for range runsPerSweep {
			expired(f)
		}
		last := expired(f)
		require.NoError(t, f.Place.Exec(t.Context(), fmt.Sprintf(
			"CREATE TRIGGER damaged BEFORE UPDATE ON runs WHEN old.id <> '%s' BEGIN SELECT RAISE(ABORT, 'damaged'); END", last.RunID)))

		sweepFor(t, 6*sweepInterval, f.Store, hanging)
		assert.True(t, last.Run().Erased())
		requireNone(t, f, fmt.Sprintf("runs WHERE id = '%s' AND report_wanted > report_made", last.RunID), "its report is not stored")
	})
}
