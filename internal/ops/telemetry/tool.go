package telemetry

import (
	"context"
	"encoding/json"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

// Tools traces and counts the reads and actions of a catalog's tools, those that come later too.
func (t *Telemetry) Tools(catalog *connector.Catalog) {
	if !t.off() {
		catalog.Wrap(t.watchTool)
	}
}

func (t *Telemetry) watchTool(tool connector.Tool) connector.Tool {
	if read := tool.Read; read != nil {
		tool.Read = func(ctx context.Context, request connector.Request) (json.RawMessage, error) {
			ctx, done := t.startTool(ctx, tool.Name, runKey.String(string(request.Run.ID)), attribute.String("gen_ai.tool.call.id", string(request.CallID)))
			result, err := read(ctx, request)
			done(err)
			return result, err
		}
	}
	// Relay asks whether an actor is a Finder, so the wrapper must be one exactly when the actor is.
	if finder, finds := tool.Actor.(connector.Finder); finds {
		tool.Actor = watchedFinder{watchedActor{tool.Actor, t}, finder}
	} else if tool.Actor != nil {
		tool.Actor = watchedActor{tool.Actor, t}
	}
	return tool
}

type watchedActor struct {
	connector.Actor
	telemetry *Telemetry
}

type watchedFinder struct {
	watchedActor
	connector.Finder
}

func (a watchedActor) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	delivery, err := a.Actor.Prepare(ctx, owner, terms)
	if err != nil {
		return delivery, err
	}
	do := delivery.Do
	delivery.Do = func(ctx context.Context) (domain.Receipt, error) {
		ctx, done := a.telemetry.startTool(ctx, terms.Tool, runKey.String(string(terms.RunID)))
		receipt, err := do(ctx)
		done(err)
		return receipt, err
	}
	return delivery, nil
}

func (t *Telemetry) startTool(ctx context.Context, tool domain.ToolName, ids ...attribute.KeyValue) (_ context.Context, done func(error)) {
	ctx, span := t.tracer.Start(ctx, "execute_tool "+string(tool), trace.WithAttributes(ids...),
		trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", string(tool))))
	began := time.Now()
	return ctx, func(err error) {
		markOutcome(span, outcome(err))
		span.End()
		if t.metrics != nil {
			t.metrics.toolCalls.WithLabelValues(string(tool), outcome(err)).Inc()
			t.metrics.toolSeconds.WithLabelValues(string(tool)).Observe(time.Since(began).Seconds())
		}
	}
}
