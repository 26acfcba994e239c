package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/countersign/countersign/domain"
)

// Temporal sets up a client, and with it the workers that use it. Only traces add anything to a history: one header.
func (t *Telemetry) Temporal(ctx context.Context, options *client.Options) error {
	options.Logger = temporallog.NewStructuredLogger(t.Log)
	if t.traces != nil {
		tracer, err := opentelemetry.NewTracer(opentelemetry.TracerOptions{Tracer: t.tracer, SpanStarter: startCodeOnlySpan,
			TextMapPropagator: propagation.TraceContext{}, DisableBaggage: true, AllowInvalidParentSpans: true})
		if err != nil {
			return err
		}
		options.Interceptors = append(options.Interceptors, interceptor.NewTracingInterceptor(shortSpanTracer{tracer}))
	}
	if t.traces != nil || t.Log.Enabled(ctx, slog.LevelInfo) {
		options.Interceptors = append(options.Interceptors, &runLogger{log: t.Log})
	}
	return nil
}

// shortSpanTracer ends a workflow's span at once. A run lasts days and outlives processes,
// and a span that is held open that long is lost, leaving its children without a parent.
type shortSpanTracer struct{ interceptor.Tracer }

func (t shortSpanTracer) StartSpan(options *interceptor.TracerStartSpanOptions) (interceptor.TracerSpan, error) {
	span, err := t.Tracer.StartSpan(options)
	if err == nil && options.Operation == "RunWorkflow" {
		span.Finish(&interceptor.TracerFinishSpanOptions{})
	}
	return span, err
}

// codeOnlySpan keeps an error's code and drops its text.
type codeOnlySpan struct{ trace.Span }

func startCodeOnlySpan(ctx context.Context, tracer trace.Tracer, name string, options ...trace.SpanStartOption) trace.Span {
	_, span := tracer.Start(ctx, name, options...)
	return codeOnlySpan{span}
}

func (s codeOnlySpan) RecordError(err error, _ ...trace.EventOption) {
	markOutcome(s.Span, temporalOutcome(err))
}
func (codeOnlySpan) SetStatus(codes.Code, string) {}

// temporalOutcome reads the code that an activity gives as its error's type.
func temporalOutcome(err error) string {
	if failure, is := errors.AsType[*temporal.ApplicationError](err); is {
		return failure.Type()
	}
	return outcome(err)
}

// runLogger tells a request which run it has started or signalled, and logs each activity with its run.
type runLogger struct {
	interceptor.InterceptorBase
	log *slog.Logger
}

func (*runLogger) InterceptClient(next interceptor.ClientOutboundInterceptor) interceptor.ClientOutboundInterceptor {
	return &notingClient{interceptor.ClientOutboundInterceptorBase{Next: next}}
}

func (l *runLogger) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &loggedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, l.log}
}

type notingClient struct {
	interceptor.ClientOutboundInterceptorBase
}

func (c *notingClient) ExecuteWorkflow(ctx context.Context, in *interceptor.ClientExecuteWorkflowInput) (client.WorkflowRun, error) {
	noteRun(ctx, domain.RunID(in.Options.ID))
	return c.Next.ExecuteWorkflow(ctx, in)
}

func (c *notingClient) SignalWorkflow(ctx context.Context, in *interceptor.ClientSignalWorkflowInput) error {
	noteRun(ctx, domain.RunID(in.WorkflowID))
	return c.Next.SignalWorkflow(ctx, in)
}

type loggedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	log *slog.Logger
}

func (a *loggedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	began, info, level := time.Now(), activity.GetInfo(ctx), slog.LevelDebug
	trace.SpanFromContext(ctx).SetAttributes(runKey.String(info.WorkflowExecution.ID))
	result, err := a.Next.ExecuteActivity(ctx, in)
	if err != nil {
		level = slog.LevelInfo
	}
	a.log.Log(ctx, level, "activity", "name", info.ActivityType.Name, "run", info.WorkflowExecution.ID,
		"attempt", info.Attempt, "outcome", temporalOutcome(err), "seconds", seconds(time.Since(began)))
	return result, err
}
