// Package signaler is how the rest of the program reaches Temporal. It starts a run's workflow, signals it when the
// run has changed in the database, and replaces it if it is gone or has stalled.
//
// Callers commit first and signal second. A call that fails loses nothing, since the sweep in package worker makes it again.
package signaler

import (
	"context"
	"errors"
	"sync/atomic"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Signaler reaches the workflows of one installation. It is safe for concurrent use.
type Signaler struct {
	Temporal  client.Client
	TaskQueue string
	Store     *store.Store

	// lacksAttributes is set once Temporal has refused our search attributes.
	lacksAttributes atomic.Bool
}

// QueueOf names the task queue for a database, by its first tenant, so that installations can share a Temporal namespace.
func QueueOf(host domain.TenantID) string { return "countersign-" + string(host) }

// Start starts a run's workflow, unless one is running.
func (s *Signaler) Start(ctx context.Context, id domain.RunID) error {
	return s.startOr(ctx, id, enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING)
}

// startOr learns whether Temporal has our search attributes by trying them, which needs no right beyond that of starting a workflow.
func (s *Signaler) startOr(ctx context.Context, id domain.RunID, ifRunning enums.WorkflowIdConflictPolicy) error {
	run, err := s.Store.Run(ctx, id)
	if err != nil {
		return err
	}
	if !s.lacksAttributes.Load() {
		err := s.start(ctx, *run, ifRunning, &workflows.Attributes{Status: run.Status, Reason: run.Reason})
		if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); !refused {
			return err
		}
	}
	if err := s.start(ctx, *run, ifRunning, nil); err != nil {
		return err
	}
	s.lacksAttributes.Store(true)
	return nil
}

func (s *Signaler) start(ctx context.Context, run domain.Run, ifRunning enums.WorkflowIdConflictPolicy, attributes *workflows.Attributes) error {
	options := s.unlessRunning(string(run.ID), workflows.Summary(run))
	options.WorkflowIDConflictPolicy, options.TypedSearchAttributes = ifRunning, attributes.Typed()
	_, err := s.Temporal.ExecuteWorkflow(ctx, options, workflows.RunWorkflow, workflows.Input{RunID: run.ID, Attributes: attributes})
	return err
}

// StartWebhook starts the workflow that delivers to a webhook, unless it is running.
func (s *Signaler) StartWebhook(ctx context.Context, id domain.WebhookID) error {
	_, err := s.Temporal.ExecuteWorkflow(ctx, s.unlessRunning(string(id), "Delivery of one message to a webhook"), workflows.WebhookWorkflow, id)
	return err
}

// WakeRoutine has a routine's workflow read the database again, and starts one if there is none.
func (s *Signaler) WakeRoutine(ctx context.Context, id domain.RoutineID) error {
	_, err := s.Temporal.SignalWithStartWorkflow(ctx, string(id), string(workflows.SignalWake), nil,
		s.unlessRunning(string(id), "The timer of a routine"), workflows.RoutineWorkflow, id)
	return err
}

func (s *Signaler) unlessRunning(id, summary string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, StaticSummary: summary, TaskQueue: s.TaskQueue, WorkflowTaskTimeout: workflows.TaskTimeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
}

// Signal signals a run's workflow, or replaces it if it is gone.
func (s *Signaler) Signal(ctx context.Context, id domain.RunID, signal workflows.Signal) error {
	return s.orEnsureWorkflow(ctx, id, s.Temporal.SignalWorkflow(ctx, string(id), "", string(signal), nil))
}

// SignalAbout is Signal for a change to one of the run's proposals.
func (s *Signaler) SignalAbout(ctx context.Context, id domain.RunID, signal workflows.Signal, proposal domain.ProposalID) error {
	return s.orEnsureWorkflow(ctx, id, s.Temporal.SignalWorkflow(ctx, string(id), "", string(signal), workflows.ProposalSignal{ProposalID: proposal}))
}

// SignalInTree signals, in the background, a run that its parent or child has changed.
func (s *Signaler) SignalInTree(id domain.RunID) {
	go func() {
		ctx, stop := context.WithTimeout(context.Background(), workflows.TaskTimeout)
		defer stop()
		_ = s.Signal(ctx, id, workflows.SignalParentOrChild) // If it fails, the sweep wakes the run.
	}()
}

// Cancel asks a run's workflow to stop.
func (s *Signaler) Cancel(ctx context.Context, id domain.RunID) error {
	return s.orEnsureWorkflow(ctx, id, s.Temporal.CancelWorkflow(ctx, string(id), ""))
}

func (s *Signaler) orEnsureWorkflow(ctx context.Context, id domain.RunID, err error) error {
	if gone(err) {
		_, err = s.EnsureWorkflow(ctx, id)
	}
	return err
}

func gone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone
}

// EnsureWorkflow gives a run a workflow if it needs one, and reports what it found. If an operator terminated
// the last, they meant the run to stop: it is cancelled, and a new workflow only tidies up.
func (s *Signaler) EnsureWorkflow(ctx context.Context, id domain.RunID) (Health, error) {
	described, err := s.Temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if err != nil && !gone(err) {
		return Health{}, err
	}
	last := described.GetWorkflowExecutionInfo()
	if last.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return healthOf(described), nil
	}
	stopped, err := s.terminatedByOperator(ctx, last)
	if err != nil {
		return Health{Missing: true}, err
	}
	due, err := s.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		if stopped {
			tx.Abort()
		}
		if tx.Recompute().Closed {
			tx.Woken()
		}
		return nil
	})
	if err != nil || due.Closed {
		return Health{Missing: true}, err
	}
	return Health{Missing: true}, s.Start(ctx, id)
}

// temporalItself is the identity under which Temporal terminates a workflow that has passed one of its limits.
const temporalItself = "history-service"

func (s *Signaler) terminatedByOperator(ctx context.Context, last *workflow.WorkflowExecutionInfo) (bool, error) {
	if last.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return false, nil
	}
	execution := last.GetExecution()
	events := s.Temporal.GetWorkflowHistory(ctx, execution.GetWorkflowId(), execution.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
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
func (s *Signaler) Live(ctx context.Context, id domain.RunID) (live domain.Live, err error) {
	answer, err := s.Temporal.QueryWorkflow(ctx, string(id), "", workflows.LiveQuery)
	if gone(err) {
		return live, domain.Errorf(domain.CodeWrongState, "Temporal has no workflow for this run now; its record is complete without one")
	}
	if err != nil {
		return live, domain.Errorf(domain.CodeUnavailable, "the workflow did not answer; Temporal or its worker may be down")
	}
	return live, answer.Get(&live)
}

// Check reports whether Temporal answers.
func (s *Signaler) Check(ctx context.Context) error {
	_, err := s.Temporal.CheckHealth(ctx, nil)
	return err
}
