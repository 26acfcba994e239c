// Package signaler tells a run's workflow that the database has news, and replaces a workflow that is gone.
package signaler

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Signaler reaches the workflows of runs.
type Signaler struct {
	Temporal  client.Client
	TaskQueue string
	Store     *store.Store
}

// QueueOf names the task queue for a database, by its first tenant, so that installations can share a Temporal namespace.
func QueueOf(host domain.TenantID) string { return "countersign-" + string(host) }

// Start starts a run's workflow, unless one is running.
func (d *Signaler) Start(ctx context.Context, id domain.RunID) error {
	_, err := d.Temporal.ExecuteWorkflow(ctx, d.unlessRunning(string(id)), workflows.RunWorkflow, workflows.Input{RunID: id})
	return err
}

func (d *Signaler) unlessRunning(id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: d.TaskQueue, WorkflowTaskTimeout: workflows.TaskTimeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
}

// Signal signals a run's workflow.
func (d *Signaler) Signal(ctx context.Context, id domain.RunID, signal workflows.Signal) error {
	return d.orEnsureWorkflow(ctx, id, d.Temporal.SignalWorkflow(ctx, string(id), "", string(signal), nil))
}

// SignalInTree rings, in the background, a run that its parent or child has changed. If that fails, the sweep rings it.
func (d *Signaler) SignalInTree(id domain.RunID) {
	go func() {
		ctx, stop := context.WithTimeout(context.Background(), workflows.TaskTimeout)
		defer stop()
		_ = d.Signal(ctx, id, workflows.SignalKin)
	}()
}

// Cancel asks a run's workflow to stop.
func (d *Signaler) Cancel(ctx context.Context, id domain.RunID) error {
	return d.orEnsureWorkflow(ctx, id, d.Temporal.CancelWorkflow(ctx, string(id), ""))
}

func (d *Signaler) orEnsureWorkflow(ctx context.Context, id domain.RunID, err error) error {
	if gone(err) {
		_, err = d.EnsureWorkflow(ctx, id)
	}
	return err
}

func gone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone
}

// EnsureWorkflow gives a run a workflow if it needs one, and reports whether it had none. If an operator terminated
// the last, they meant the run to stop: it is cancelled, and a new workflow only tidies up.
func (d *Signaler) EnsureWorkflow(ctx context.Context, id domain.RunID) (missing bool, err error) {
	described, err := d.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if err != nil && !gone(err) {
		return false, err
	}
	last := described.GetWorkflowExecutionInfo()
	if last.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return false, nil
	}
	stopped, err := d.terminatedByOperator(ctx, last)
	if err != nil {
		return true, err
	}
	due, err := d.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		if stopped {
			tx.Abort()
		}
		if tx.Recompute().Closed {
			tx.Woken()
		}
		return nil
	})
	if err != nil || due.Closed {
		return true, err
	}
	return true, d.Start(ctx, id)
}

// temporalItself is the identity under which Temporal terminates a workflow that has passed one of its limits.
const temporalItself = "history-service"

func (d *Signaler) terminatedByOperator(ctx context.Context, last *workflow.WorkflowExecutionInfo) (bool, error) {
	if last.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return false, nil
	}
	execution := last.GetExecution()
	events := d.Temporal.GetWorkflowHistory(ctx, execution.GetWorkflowId(), execution.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	if !events.HasNext() {
		return false, errors.New("the terminated workflow's history has no last event")
	}
	closing, err := events.Next()
	if err != nil {
		return false, err
	}
	return closing.GetWorkflowExecutionTerminatedEventAttributes().GetIdentity() != temporalItself, nil
}

// Live asks a run's workflow for its own view.
func (d *Signaler) Live(ctx context.Context, id domain.RunID) (live domain.Live, err error) {
	answer, err := d.Temporal.QueryWorkflow(ctx, string(id), "", workflows.LiveQuery)
	if gone(err) {
		return live, domain.Errorf(domain.CodeWrongState, "Temporal has no workflow for this run now; its record is complete without one")
	}
	if err != nil {
		return live, domain.Errorf(domain.CodeUnavailable, "the workflow did not answer; Temporal or its worker may be down")
	}
	return live, answer.Get(&live)
}

// Check reports whether Temporal answers.
func (d *Signaler) Check(ctx context.Context) error {
	_, err := d.Temporal.CheckHealth(ctx, nil)
	return err
}
