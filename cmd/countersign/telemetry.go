package main

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/ops/version"
)

func (o *options) addTelemetryFlags(flags *pflag.FlagSet) {
	flags.Var(&o.watching.LogFormat, "log-format", "text or json")
	flags.Var(&o.watching.LogLevel, "log-level", "debug, info (a line for each request), warn or error")
	flags.StringVar(&o.watching.MetricsListen, "metrics-listen", "", "serve Prometheus metrics at this host:port, to whoever has COUNTERSIGN_METRICS_TOKEN")
}

// openTelemetry is the first stage, so that it is the last to close.
func (p *process) openTelemetry(ctx context.Context) (err error) {
	p.watching.MetricsToken = strings.TrimSpace(os.Getenv("COUNTERSIGN_METRICS_TOKEN"))
	if p.telemetry, err = telemetry.Start(ctx, p.watching, version.Current().Version, os.Stderr); err != nil {
		return err
	}
	p.onClose(p.telemetry.Close)
	// What net/http tells the log package is always a fault.
	slog.SetLogLoggerLevel(slog.LevelWarn)
	slog.SetDefault(p.telemetry.Log)
	// The embedded Temporal would take this as meant for it, and export to a default endpoint or refuse to start.
	return os.Unsetenv("OTEL_TRACES_EXPORTER")
}

// watchWork comes after the store and the tools are open, and before anything uses them.
func (p *process) watchWork(context.Context) error {
	p.telemetry.Hide(p.broker.Secrets)
	p.telemetry.Store(p.store)
	p.telemetry.Tools(p.broker.Catalog)
	return nil
}
