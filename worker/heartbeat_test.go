package worker

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

// Temporal and the SDK are real. The connection between them troubles the first two heartbeats, and refuses the fourth.
func TestAttemptEndsOnlyWhenTemporalSaysThatItsLeaseIsLost(t *testing.T) {
	t.Parallel()
	var beats atomic.Int32
	trouble := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if _, heartbeat := request.(*workflowservice.RecordActivityTaskHeartbeatRequest); heartbeat {
			switch beats.Add(1) {
			case 1:
				<-ctx.Done()
			case 2:
				return status.Error(codes.Unavailable, "Temporal is restarting")
			case 4:
				return status.Error(codes.NotFound, "the activity has timed out")
			}
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	temporal := storetest.Must(client.Dial(client.Options{HostPort: temporaltest.New(t).Address, Logger: silent, ConnectionOptions: client.ConnectionOptions{
		DialOptions: []grpc.DialOption{PatientHeartbeats, grpc.WithChainUnaryInterceptor(trouble)}}}))(t)
	t.Cleanup(temporal.Close)
	working := worker.New(temporal, queue, options)
	working.RegisterActivityWithOptions(func(ctx context.Context) (int32, error) {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			activity.RecordHeartbeat(ctx)
		}
		return beats.Load(), nil
	}, named("beat"))
	working.RegisterWorkflowWithOptions(func(ctx workflow.Context) (count int32, err error) {
		err = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, patience), "beat").Get(ctx, &count)
		return count, err
	}, workflow.RegisterOptions{Name: "beating"})
	require.NoError(t, working.Start())
	t.Cleanup(working.Stop)

	var endedAt int32
	run := storetest.Must(temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: queue, WorkflowExecutionTimeout: patience}, "beating"))(t)
	require.NoError(t, run.Get(t.Context(), &endedAt))
	assert.GreaterOrEqual(t, endedAt, int32(4))
}
