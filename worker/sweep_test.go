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
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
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

// fakeTemporal knows only which workflows run, and how often each was signalled.
type fakeTemporal struct {
	client.Client
	mutex   sync.Mutex
	running map[string]bool
	signals map[string]int
}

func newFakeTemporal(running ...domain.RunID) *fakeTemporal {
	fake := &fakeTemporal{running: map[string]bool{}, signals: map[string]int{}}
	for _, id := range running {
		fake.running[string(id)] = true
	}
	return fake
}

func (f *fakeTemporal) ExecuteWorkflow(_ context.Context, options client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.running[options.ID] = true
	return nil, nil
}

func (f *fakeTemporal) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.running[id] {
		return nil, serviceerror.NewNotFound("no such workflow")
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING}}, nil
}

func (f *fakeTemporal) SignalWorkflow(_ context.Context, id, _, _ string, _ any) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.running[id] {
		return serviceerror.NewNotFound("no such workflow")
	}
	f.signals[id]++
	return nil
}

// review is what a workflow does when it is woken.
func review(f *storetest.Fixture) {
	f.Change(func(tx *store.RunTx) error { tx.Woken(); return nil })
}

func TestSweepWakesOnlyARunThatIsBehindAndOnlyUntilItIsReviewed(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		behind := storetest.NewFixture(t, storetest.SQLite, storetest.External)
		current := behind.Start(behind.Caller, storetest.External)
		review(current)
		loseSignal(behind)
		temporal, twice := newFakeTemporal(behind.RunID, current.RunID), map[string]int{string(behind.RunID): 2}

		sweepFor(t, sweepInterval+time.Second, behind.Store, temporal)
		assert.Equal(t, twice, temporal.signals)
		review(behind)
		sweepFor(t, sweepInterval+time.Second, behind.Store, temporal)
		assert.Equal(t, twice, temporal.signals)
	})
}

func TestOneSweepReplacesEveryLostWorkflowOfAnOpenRun(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ended, want := storetest.NewFixture(t, storetest.SQLite, storetest.External), map[string]bool{}
		ended.Cancel()
		for range checksPerSweep + 1 {
			open := ended.Start(ended.Caller, storetest.External)
			review(open) // So that only the check of workflows finds it.
			want[string(open.RunID)] = true
		}
		temporal := newFakeTemporal()
		sweepFor(t, time.Second, ended.Store, temporal)
		assert.Equal(t, want, temporal.running)
	})
}

func TestSweepStartsDeliveryOnlyToAWebhookThatHasNotices(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := storetest.NewFixture(t, storetest.SQLite, storetest.External)
		require.NoError(t, f.Store.SetWebhooks(t.Context(), []domain.Webhook{
			{Name: "approvals", Events: []domain.NoticeKind{domain.NoticeApproval}}, {Name: "questions", Events: []domain.NoticeKind{domain.NoticeQuestion}}}))
		f.Propose()
		temporal := newFakeTemporal(f.RunID)
		sweepFor(t, time.Second, f.Store, temporal)
		started := map[string]bool{}
		for _, hook := range storetest.Must(f.Store.Webhooks(t.Context(), f.Caller.Owner.TenantID))(t) {
			started[string(hook.Name)] = temporal.running[string(hook.ID)]
		}
		assert.Equal(t, map[string]bool{"approvals": true, "questions": false}, started)
	})
}
