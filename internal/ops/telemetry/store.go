package telemetry

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// censusTimeout is half of Prometheus's default for a scrape, so that the other metrics arrive while the database hangs.
const censusTimeout = 5 * time.Second

// Store counts what this process commits to the ledger, and reads the open work at each scrape.
func (t *Telemetry) Store(records *store.Store) {
	if t.metrics == nil {
		return
	}
	records.EventCommitted = t.metrics.count
	t.metrics.registry.MustRegister(census{records, t.Log})
	for name, pool := range records.Pools() {
		t.metrics.registry.MustRegister(collectors.NewDBStatsCollector(pool, name))
	}
}

// count takes a tool's name only from a proposal. That of a step is whatever a model wrote.
func (m *metrics) count(event domain.Event) {
	_, status, _ := strings.Cut(string(event.Type), ".")
	switch event.Type {
	case domain.EventStepCompleted, domain.EventStepFailed, domain.EventStepCancelled:
		m.steps.WithLabelValues(string(event.Data.Kind), status).Inc()
	case domain.EventAttemptFailed:
		code := domain.CodeInternal
		if detail, err := event.Detail(); err == nil && detail.Error != nil {
			code = detail.Error.Code
		}
		m.failures.WithLabelValues(string(event.Data.Kind), string(code)).Inc()
	case domain.EventProposalExecuted, domain.EventProposalFailed, domain.EventProposalUnknown, domain.EventProposalReleased:
		m.actions.WithLabelValues(string(event.Data.Tool), status).Inc()
	case domain.EventRunCompleted, domain.EventRunFailed, domain.EventRunCancelled, domain.EventRunExpired:
		m.runsEnded.WithLabelValues(status).Inc()
	}
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(serviceName+"_"+name, help, labels, nil)
}

var (
	databaseUp    = gauge("database_up", "1 if the database answered this scrape.")
	openRuns      = gauge("runs", "Runs that have not ended, in the whole installation.", "status", "reason")
	openProposals = gauge("proposals", "Proposals that are not settled, in the whole installation.", "status")
	runsToWake    = gauge("runs_to_wake", "Runs with a change that their workflow has yet to see.")
	sweepLag      = gauge("sweep_lag_seconds", "How long the most overdue timer has gone unserved by both its workflow and the sweep.")
)

// census is the gauges that the database answers.
type census struct {
	records *store.Store
	log     *slog.Logger
}

func (census) Describe(to chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{databaseUp, openRuns, openProposals, runsToWake, sweepLag} {
		to <- description
	}
}

func (c census) Collect(to chan<- prometheus.Metric) {
	set := func(description *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	ctx, stop := context.WithTimeout(context.Background(), censusTimeout)
	defer stop()
	open, err := c.records.Census(ctx)
	if err != nil {
		c.log.Warn("the metrics could not read the database", "cause", err)
		set(databaseUp, 0)
		return
	}
	set(databaseUp, 1)
	for state, count := range open.Runs {
		set(openRuns, float64(count), string(state.Status), string(state.Reason))
	}
	for status, count := range open.Proposals {
		set(openProposals, float64(count), string(status))
	}
	set(runsToWake, float64(open.ToWake))
	set(sweepLag, open.Overdue.Seconds())
}
