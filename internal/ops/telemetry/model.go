package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/model"
)

// Model traces and counts a provider's calls, under the names of OpenTelemetry's GenAI conventions.
func (t *Telemetry) Model(entry config.Model, provider model.Provider) model.Provider {
	if t.off() {
		return provider
	}
	return watchedModel{t, entry, provider}
}

type watchedModel struct {
	*Telemetry
	entry    config.Model
	provider model.Provider
}

func (m watchedModel) Complete(ctx context.Context, request model.Request) (model.Reply, error) {
	ctx, span := m.tracer.Start(ctx, "chat "+m.entry.Model, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", string(m.entry.Provider)),
		attribute.String("gen_ai.request.model", m.entry.Model),
		attribute.Int("gen_ai.request.max_tokens", request.MaxOutputTokens),
		attribute.String("countersign.model", m.entry.Name)))
	defer span.End()
	began := time.Now()
	reply, err := m.provider.Complete(ctx, request)
	markOutcome(span, outcome(err))
	usage := reply.Usage
	if usage.Tokens() > 0 {
		span.SetAttributes(
			attribute.Int("gen_ai.usage.input_tokens", usage.Tokens()-usage.Output),
			attribute.Int("gen_ai.usage.cache_read.input_tokens", usage.CachedInput),
			attribute.Int("gen_ai.usage.cache_creation.input_tokens", usage.CacheWrite),
			attribute.Int("gen_ai.usage.output_tokens", usage.Output))
	}
	if m.metrics != nil {
		m.metrics.modelCalls.WithLabelValues(m.entry.Name, outcome(err)).Inc()
		m.metrics.modelSeconds.WithLabelValues(m.entry.Name).Observe(time.Since(began).Seconds())
		for kind, tokens := range map[string]int{"input": usage.Input, "cached_input": usage.CachedInput, "cache_write": usage.CacheWrite, "output": usage.Output} {
			// A counter panics at a negative number, and this one is a server's word.
			m.metrics.modelTokens.WithLabelValues(m.entry.Name, kind).Add(float64(max(tokens, 0)))
		}
	}
	return reply, err
}
