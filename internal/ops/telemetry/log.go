package telemetry

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/trace"
)

// LogFormat is the value of a flag: text or json. Empty means text.
type LogFormat string

// LogLevel is the value of a flag: the least level that is logged. Empty means warn.
type LogLevel string

var levels = map[LogLevel]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (f LogFormat) String() string { return string(cmp.Or(f, "text")) }
func (l LogLevel) String() string  { return string(cmp.Or(l, "warn")) }

// Type names the value in the help.
func (LogFormat) Type() string { return "format" }

// Type names the value in the help.
func (LogLevel) Type() string { return "level" }

// Set reads the flag.
func (f *LogFormat) Set(text string) error {
	if *f = LogFormat(strings.ToLower(strings.TrimSpace(text))); *f != "text" && *f != "json" {
		return errors.New("must be text or json")
	}
	return nil
}

// Set reads the flag.
func (l *LogLevel) Set(text string) error {
	*l = LogLevel(strings.ToLower(strings.TrimSpace(text)))
	if *l == "warning" {
		*l = "warn"
	}
	if _, known := levels[*l]; !known {
		return errors.New("must be debug, info, warn or error")
	}
	return nil
}

func (t *Telemetry) newLog(options Options, output io.Writer) *slog.Logger {
	settings := &slog.HandlerOptions{Level: levels[LogLevel(options.LogLevel.String())], ReplaceAttr: t.scrub}
	if options.LogFormat == "json" {
		return slog.New(traced{slog.NewJSONHandler(output, settings)})
	}
	return slog.New(traced{slog.NewTextHandler(output, settings)})
}

// traced adds the ids of the span that a line was written in.
type traced struct{ slog.Handler }

func (h traced) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record = record.Clone()
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h traced) WithAttrs(attrs []slog.Attr) slog.Handler { return traced{h.Handler.WithAttrs(attrs)} }
func (h traced) WithGroup(name string) slog.Handler       { return traced{h.Handler.WithGroup(name)} }
