package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/felixge/httpsnoop"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/countersign/countersign/domain"
)

// statusClientLeft is nginx's code for a request that failed only because its client went away.
const statusClientLeft = 499

var (
	methods   = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
	runInPath = regexp.MustCompile(`^(?:/v1)?/runs/(run_[a-z0-9]{26})(?:/|$)`)
)

// HTTP logs, traces and counts the requests to a router that sets Request.Pattern. It takes nothing that the
// client chose, which is why it is not otelhttp: a path, a query or a header can hold content or a token.
func (t *Telemetry) HTTP(router http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, span := t.startRequest(r)
		defer span.End()
		var noted atomic.Pointer[domain.RunID]
		r = r.WithContext(context.WithValue(ctx, notedRun{}, &noted))
		served := httpsnoop.CaptureMetrics(router, w, r)

		method, route, status := methodOf(r), routeOf(r), served.Code
		if status >= http.StatusInternalServerError && ctx.Err() != nil {
			status = statusClientLeft
		}
		if t.metrics != nil {
			t.metrics.requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
			t.metrics.requestSeconds.WithLabelValues(method, route).Observe(served.Duration.Seconds())
		}
		level := levelOf(r, status)
		if !span.IsRecording() && !t.Log.Enabled(ctx, level) {
			return
		}
		span.SetName(method + " " + route)
		span.SetAttributes(attribute.String("http.request.method", method), attribute.String("http.route", route), attribute.Int("http.response.status_code", status))
		if status >= http.StatusInternalServerError {
			markOutcome(span, strconv.Itoa(status))
		}
		line := []slog.Attr{slog.String("method", method), slog.String("route", route), slog.Int("status", status), slog.Float64("seconds", seconds(served.Duration))}
		if run := runOf(r, noted.Load()); run != "" {
			span.SetAttributes(runKey.String(run))
			line = append(line, slog.String("run", run))
		}
		t.Log.LogAttrs(ctx, level, "request", line...)
	})
}

// startRequest reads traceparent alone. The caller's tracestate and baggage are free text, and would end in Temporal's history.
func (t *Telemetry) startRequest(r *http.Request) (context.Context, trace.Span) {
	if t.traces == nil || routine(r) {
		return r.Context(), trace.SpanFromContext(r.Context())
	}
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.MapCarrier{"traceparent": r.Header.Get("Traceparent")})
	return t.tracer.Start(ctx, methodOf(r), trace.WithSpanKind(trace.SpanKindServer))
}

// routine requests would drown the others.
func routine(r *http.Request) bool {
	return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || strings.HasPrefix(r.URL.Path, "/assets/")
}

func levelOf(r *http.Request, status int) slog.Level {
	switch {
	case status >= http.StatusInternalServerError:
		return slog.LevelWarn
	case routine(r):
		return slog.LevelDebug
	default:
		return slog.LevelInfo
	}
}

func methodOf(r *http.Request) string {
	if slices.Contains(methods, r.Method) {
		return r.Method
	}
	return "_OTHER"
}

// echoParameter is how the API's router writes what the pages' router, and the docs, write as {id}.
var echoParameter = regexp.MustCompile(`:(\w+)`)

func routeOf(r *http.Request) string {
	// For a CONNECT that it redirects, ServeMux gives the path as the pattern.
	if r.Method == http.MethodConnect {
		return "unmatched"
	}
	path := r.Pattern[strings.IndexByte(r.Pattern, ' ')+1:]
	switch {
	case path == "/":
		return "unmatched"
	case strings.Contains(path, ":"):
		return echoParameter.ReplaceAllString(path, "{$1}")
	default:
		return cmp.Or(strings.TrimSuffix(path, "{$}"), "unmatched")
	}
}

type notedRun struct{}

func noteRun(ctx context.Context, id domain.RunID) {
	if noted, inRequest := ctx.Value(notedRun{}).(*atomic.Pointer[domain.RunID]); inRequest {
		noted.CompareAndSwap(nil, &id)
	}
}

func runOf(r *http.Request, noted *domain.RunID) string {
	if match := runInPath.FindStringSubmatch(r.URL.Path); match != nil {
		return match[1]
	}
	return string(*cmp.Or(noted, new(domain.RunID)))
}

func seconds(span time.Duration) float64 { return float64(span.Microseconds()) / 1e6 }
