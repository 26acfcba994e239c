package signaler

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// Health is what Temporal says of a workflow.
type Health struct {
	// Missing is set if the run had no workflow.
	Missing bool
	// Moved is when one of the workflow's open tasks was last scheduled, started or heard from, by Temporal's clock.
	// It is zero if there is no such task, or if one waits on purpose: for its next try, or for an operator.
	Moved time.Time

	cancelled bool
}

func healthOf(running *workflowservice.DescribeWorkflowExecutionResponse) Health {
	health, task := Health{cancelled: running.GetWorkflowExtendedInfo().GetCancelRequested()}, running.GetPendingWorkflowTask()
	moments := []*timestamppb.Timestamp{task.GetScheduledTime(), task.GetStartedTime()}
	for _, activity := range running.GetPendingActivities() {
		if activity.GetPaused() || activity.GetNextAttemptScheduleTime().AsTime().After(time.Now()) {
			return health
		}
		moments = append(moments, activity.GetScheduledTime(), activity.GetLastStartedTime(), activity.GetLastHeartbeatTime(), activity.GetLastAttemptCompleteTime())
	}
	for _, moment := range moments {
		if moment != nil && moment.AsTime().After(health.Moved) {
			health.Moved = moment.AsTime()
		}
	}
	return health
}

// Replace ends a run's workflow that has stalled, and starts another in the same request. A cancellation that it never heard of still counts.
func (s *Signaler) Replace(ctx context.Context, id domain.RunID, stalled Health) error {
	if stalled.cancelled {
		if _, err := s.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
			tx.Abort()
			return nil
		}); err != nil {
			return err
		}
	}
	return s.startOr(ctx, id, enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING)
}

// EndIf ends the workflow of a routine or a webhook if it is found to have stalled. Neither remembers anything, so the sweep can start another.
func (s *Signaler) EndIf(ctx context.Context, id string, stalled func(Health) bool) error {
	described, err := s.Temporal.DescribeWorkflowExecution(ctx, id, "")
	if gone(err) {
		return nil
	}
	last := described.GetWorkflowExecutionInfo()
	if err != nil || last.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || !stalled(healthOf(described)) {
		return err
	}
	return s.Temporal.TerminateWorkflow(ctx, id, last.GetExecution().GetRunId(), "no worker got its task")
}
