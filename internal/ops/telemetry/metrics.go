package telemetry

import (
	"context"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// maxScrapes at once keeps the database's connections for the work.
const maxScrapes = 4

// minTokenLength is the fewest characters in COUNTERSIGN_METRICS_TOKEN.
const minTokenLength = 16

// metrics has labels from the code and the config only, so that their number is bounded.
type metrics struct {
	registry *prometheus.Registry
	server   *http.Server
	url      string

	requests, modelCalls, modelTokens, toolCalls *prometheus.CounterVec
	steps, failures, actions, runsEnded          *prometheus.CounterVec
	requestSeconds, modelSeconds, toolSeconds    *prometheus.HistogramVec
}

func newMetrics(version string) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: serviceName, Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Namespace: serviceName, Name: name, Help: help,
			Buckets: []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 120, 600}}, labels)
	}
	factory.NewGauge(prometheus.GaugeOpts{Namespace: serviceName, Name: "build_info", Help: "The version of this process.",
		ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	return &metrics{
		registry:       registry,
		requests:       counter("http_requests_total", "Requests answered.", "method", "route", "status"),
		requestSeconds: histogram("http_request_duration_seconds", "Time to answer, or for which a stream was open.", "method", "route"),
		modelCalls:     counter("model_calls_total", "Model calls. The outcome is ok or an error's code.", "model", "outcome"),
		modelTokens:    counter("model_tokens_total", "Tokens, as the provider counts them.", "model", "kind"),
		modelSeconds:   histogram("model_call_duration_seconds", "Time to the end of a model's reply.", "model"),
		toolCalls:      counter("tool_calls_total", "Reads and actions of tools. The outcome is ok or an error's code.", "tool", "outcome"),
		toolSeconds:    histogram("tool_call_duration_seconds", "Time that a tool took.", "tool"),
		steps:          counter("steps_total", "Steps that completed, failed or were cancelled.", "kind", "outcome"),
		failures:       counter("attempt_failures_total", "Failed attempts at steps.", "kind", "code"),
		actions:        counter("actions_total", "Sends and other claimed actions, by what the ledger recorded.", "tool", "outcome"),
		runsEnded:      counter("runs_ended_total", "Runs that ended.", "status"),
	}
}

func serveMetrics(ctx context.Context, address, token, version string, log *slog.Logger) (*metrics, error) {
	if len(token) < minTokenLength {
		return nil, fmt.Errorf("--metrics-listen: set COUNTERSIGN_METRICS_TOKEN to a secret of at least %d characters, which Prometheus is to send as its bearer token", minTokenLength)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	m, mux := newMetrics(version), http.NewServeMux()
	mux.Handle("GET /metrics", requireBearer(token, promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes,
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)})))
	m.server, m.url = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}, "http://"+listener.Addr().String()+"/metrics"
	go func() { _ = m.server.Serve(listener) }() // It returns when the server is closed.
	return m, nil
}

func requireBearer(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send the value of COUNTERSIGN_METRICS_TOKEN as a bearer token.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// MetricsURL is where the metrics are served, or empty.
func (t *Telemetry) MetricsURL() string {
	if t.metrics == nil {
		return ""
	}
	return t.metrics.url
}
