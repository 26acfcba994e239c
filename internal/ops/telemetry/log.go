package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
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

// Drivers, parsers and net/http quote the value that they could not take, and that value can be someone's mail.
// Each pattern also matches a quotation that was cut short.
var (
	quoted = regexp.MustCompile(`(?s)(\b(?:constraint|relation|column|database|parameter) "\w+")|"(?:[^"\\]|\\.?)*(?:"|$)`)
	// printed is a value as %#v or JSON writes it.
	printed = regexp.MustCompile(`(?s)\{.*\}|\{.*`)
	// addressed is a web address after its scheme, or a mail address. A module's path@v1.2.3, in a stack, is neither.
	addressed = regexp.MustCompile(`(\w://)\S+|[^\s<(,:]+@[\pL\pN.-]+\.\pL{2,}`)
)

// scrub sees every message and value of the log, whichever library wrote it.
func (t *Telemetry) scrub(_ []string, attr slog.Attr) slog.Attr {
	kind := attr.Value.Kind()
	if attr.Key == slog.LevelKey || (kind != slog.KindString && kind != slog.KindAny) {
		return attr
	}
	text := t.secrets.Load().Redact(fmt.Sprint(attr.Value.Any()))
	text = quoted.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] != '"' {
			return match // A name from the schema.
		}
		return `"…"`
	})
	if kind == slog.KindAny {
		text = printed.ReplaceAllString(text, "{…}")
	}
	return slog.String(attr.Key, addressed.ReplaceAllString(text, "${1}…"))
}
