package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

const (
	serviceName = "countersign"
	runKey      = attribute.Key("countersign.run.id")
)

// otlpSetting reads one of the exporter's variables. That for traces alone comes before the general one.
func otlpSetting(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}

// CheckVariables refuses what the exporter would pass over in silence, to fall back on an endpoint of its own choice.
func CheckVariables() error {
	name, endpoint := otlpSetting("ENDPOINT")
	if endpoint == "" {
		return nil
	}
	if err := config.CheckURL(name, endpoint); err != nil {
		return err
	}
	if name, protocol := otlpSetting("PROTOCOL"); protocol != "" && protocol != "grpc" && protocol != "http/protobuf" {
		return domain.Invalidf(name, "must be http/protobuf or grpc")
	}
	name, headers := otlpSetting("HEADERS")
	for header := range strings.SplitSeq(headers, ",") {
		if header != "" && !strings.Contains(header, "=") {
			return domain.Invalidf(name, "must be name=value pairs with commas between")
		}
	}
	return nil
}

func tracesWanted() bool {
	_, endpoint := otlpSetting("ENDPOINT")
	return endpoint != "" && !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") && !strings.EqualFold(os.Getenv("OTEL_TRACES_EXPORTER"), "none")
}

// newTraces returns nil if traces are off. The provider is never made the global one,
// which would set libraries to tracing addresses and to sending trace headers to other hosts.
func newTraces(ctx context.Context, version string, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	if !tracesWanted() {
		return nil, nil
	}
	otel.SetLogger(logr.Discard()) // It would quote a header that it cannot read.
	if err := CheckVariables(); err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", serviceName), attribute.String("service.version", version)),
		resource.WithHost(), resource.WithProcessPID(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var exporter sdktrace.SpanExporter
	if _, protocol := otlpSetting("PROTOCOL"); protocol == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(loggedExporter{exporter, log}), sdktrace.WithResource(service)), nil
}

// loggedExporter reports its own failures, since OpenTelemetry's handler of errors is global and does not know how many spans were lost.
type loggedExporter struct {
	sdktrace.SpanExporter
	log *slog.Logger
}

func (e loggedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.log.Warn("the collector did not take some spans", "spans", len(spans), "cause", err)
	}
	return nil
}

// outcome is all that telemetry says of an error.
func outcome(err error) string {
	if errors.Is(err, context.Canceled) {
		return "cancelled"
	}
	return string(cmp.Or(domain.CodeOf(err), succeeded))
}

const succeeded = "ok"

func markOutcome(span trace.Span, outcome string) {
	if outcome != succeeded {
		span.SetAttributes(attribute.String("error.type", outcome))
		span.SetStatus(codes.Error, "")
	}
}
