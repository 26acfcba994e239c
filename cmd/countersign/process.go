package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/ops/version"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/webhook"
)

// process holds the parts that serve and worker share.
type process struct {
	options
	settings config.Config

	telemetry   *telemetry.Telemetry
	store       *store.Store
	owner       domain.Owner
	keys        *keys.Keys
	connections *connection.Manager
	mail        *mail.Accounts
	broker      *broker.Broker
	models      model.Models
	signaler    *signaler.Signaler
	temporalUI  http.Handler
	webhooks    webhook.Endpoints

	// ousted is closed if a process with another Temporal has taken the database.
	ousted  chan struct{}
	closers []func() error
}

// step is one stage of starting a process.
type step func(context.Context) error

// start runs the stages in order, and undoes them if one fails.
func (p *process) start(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return errors.Join(err, p.close())
		}
	}
	return nil
}

func (p *process) onClose(closer func() error) { p.closers = append(p.closers, closer) }

func (p *process) close() (err error) {
	for _, closer := range slices.Backward(p.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (p *process) closeWhenInterrupted(command *cobra.Command) (cause error) {
	select {
	case <-command.Context().Done():
	case <-p.ousted:
		cause = errOtherTemporal
	}
	_, _ = fmt.Fprintln(command.OutOrStdout(), "Stopping, once any send in flight is recorded. Open runs go on at the next start.")
	return errors.Join(cause, p.close())
}

func (p *process) openStore(ctx context.Context) (err error) {
	if err := p.dir.RequireWhole(); err != nil {
		return err
	}
	if p.databaseURL != "" {
		p.store, err = store.OpenPostgres(ctx, p.databaseURL)
	} else {
		p.store, err = store.OpenSQLite(ctx, p.dir.Database())
	}
	if err != nil {
		return err
	}
	p.onClose(p.store.Close)
	p.owner, err = p.store.FirstOwner(ctx)
	return err
}

func (p *process) openKeys(ctx context.Context) (err error) {
	p.keys, err = keys.Open(ctx, p.dir, p.store)
	return err
}

func (p *process) lockDir(context.Context) error {
	if err := p.dir.Create(); err != nil {
		return err
	}
	if !p.shares() && p.dir.Full() {
		return fmt.Errorf("the disk that holds %s is full; make room on it, and start again", p.dir)
	}
	lock := p.dir.Lock
	if p.shares() {
		lock = p.dir.Share
	}
	unlock, err := lock()
	if errors.Is(err, datadir.ErrInUse) {
		return fmt.Errorf("%w: %s, given to each; a separate installation needs its own --data-dir", err, sharingNeeds)
	}
	if err == nil {
		p.onClose(unlock)
	}
	return err
}

// inTurn keeps servers that start together in one folder from each doing a stage's work.
func (p *process) inTurn(stage step) step {
	return func(ctx context.Context) error { return p.dir.InTurn(ctx, stage) }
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

func (p *process) openWebhooks(context.Context) (err error) {
	p.webhooks, err = webhook.Open(p.settings.Webhooks)
	return err
}

// secrets gathers all that this process holds. One that cannot be read has already stopped the start.
func (p *process) secrets() keys.Secrets {
	secrets := slices.Concat(p.keys.Secrets, p.settings.Webhooks.Secrets(), p.settings.MCPServers.Secrets(), temporalSecrets())
	signIn, _ := p.settings.OIDC.Secret()
	secrets = append(secrets, signIn, p.watching.MetricsToken, os.Getenv("PGPASSWORD"))
	for _, provider := range p.connections.Providers {
		secrets = append(secrets, provider.Secrets...)
	}
	for _, model := range p.settings.Models {
		secrets = append(secrets, model.Secrets()...)
	}
	if database, err := url.Parse(p.databaseURL); err == nil {
		password, _ := database.User.Password()
		secrets = append(secrets, password)
	}
	return secrets
}
