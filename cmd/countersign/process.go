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
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector/browser"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/connector/mcp"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/ops/version"
	"github.com/countersign/countersign/internal/roster"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/webhook"
)

// process holds the parts that serve and worker share. A command fills in the options, and then calls start with a list
// of stages, each of which opens some parts and may use those of earlier stages. close shuts them in reverse order.
type process struct {
	options
	settings config.Config

	telemetry   *telemetry.Telemetry
	store       *store.Store
	owner       domain.Owner
	keys        *keys.Keys
	connections *connection.Manager
	hosted      []*mcp.Hosted
	mail        *mail.Accounts
	browsers    *browser.Browsers
	broker      *broker.Broker
	models      roster.Roster
	hidden      keys.Hidden
	signaler    *signaler.Signaler
	temporalUI  http.Handler
	webhooks    webhook.Endpoints

	// lostDatabase is closed if a process with another Temporal has taken the database.
	lostDatabase chan struct{}
	closers      []func() error
}

// configure finds the data folder that a command was given, and loads the config.
func (p *process) configure(command *cobra.Command) (err error) {
	if p.dir, err = cli.DataDir(command); err != nil {
		return err
	}
	p.settings, err = p.loadConfig()
	return err
}

// stage is one part of starting a process. It passes to onClose whatever must be undone at a shutdown.
type stage func(context.Context) error

// start runs the stages in order, and undoes them if one fails.
func (p *process) start(ctx context.Context, stages ...stage) error {
	for _, run := range stages {
		if err := run(ctx); err != nil {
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
	case <-p.lostDatabase:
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
		return fmt.Errorf("%w: %s, given to each; a separate installation needs its own --data-dir", err, sharedSetupHint)
	}
	if err == nil {
		p.onClose(unlock)
		p.keepClearingScratch()
	}
	return err
}

// scratchInterval is about as long as an erasure may wait for the sweep.
const scratchInterval = 5 * time.Second

// keepClearingScratch removes each copy of the records that a killed backup leaves, so that none outlasts an erasure.
func (p *process) keepClearingScratch() {
	ctx, stop := context.WithCancel(context.Background())
	var clearing sync.WaitGroup
	clearing.Go(func() {
		for failed := false; ctx.Err() == nil; {
			err := p.dir.ClearScratch()
			if err != nil && !failed {
				slog.Warn("a copy of the records that a backup left could not be removed", "cause", err)
			}
			failed = err != nil
			select {
			case <-ctx.Done():
			case <-time.After(scratchInterval):
			}
		}
	})
	p.onClose(func() error { stop(); clearing.Wait(); return nil })
}

// inTurn runs a stage under the data folder's lock, so that servers that start together in one folder do not each do its work.
func (p *process) inTurn(run stage) stage {
	return func(ctx context.Context) error { return p.dir.InTurn(ctx, run) }
}

// openTelemetry is the first stage, so that it is the last to close.
func (p *process) openTelemetry(ctx context.Context) (err error) {
	p.telemetryOptions.MetricsToken = strings.TrimSpace(os.Getenv("COUNTERSIGN_METRICS_TOKEN"))
	if p.telemetry, err = telemetry.Start(ctx, p.telemetryOptions, version.Current().Version, os.Stderr); err != nil {
		return err
	}
	p.onClose(p.telemetry.Close)
	// What net/http tells the log package is always a fault.
	slog.SetLogLoggerLevel(slog.LevelWarn)
	slog.SetDefault(p.telemetry.Log)
	return nil
}

// instrument adds telemetry to the store and the tools. It comes after they are open, and before anything uses them.
func (p *process) instrument(context.Context) error {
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
	secrets = append(secrets, signIn, p.telemetryOptions.MetricsToken, os.Getenv("PGPASSWORD"))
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
