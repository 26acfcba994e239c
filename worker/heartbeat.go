package worker

import (
	"context"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/countersign/countersign/workflows"
)

// PatientHeartbeats belongs on a worker's connection to Temporal. Without it, the SDK gives a heartbeat only as long as it waits between
// two, which is a second here, and ends the attempt when one is slower. With it, an attempt goes on until Temporal says that it is
// cancelled or has lost its lease. That is safe, since the database refuses the result of an attempt that another has replaced.
var PatientHeartbeats = grpc.WithChainUnaryInterceptor(
	func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if _, heartbeat := request.(*workflowservice.RecordActivityTaskHeartbeatRequest); !heartbeat {
			return invoke(ctx, method, request, reply, conn, options...)
		}
		// Half of the lease leaves time for another.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), workflows.HeartbeatTimeout/2)
		defer cancel()
		if err := invoke(ctx, method, request, reply, conn, options...); status.Code(err) == codes.NotFound {
			return err
		}
		return nil
	})
