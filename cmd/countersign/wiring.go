package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/activities"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/agent"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/mail"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/webhook"
	"github.com/countersign/countersign/worker"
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

func (p *process) startWorker(ctx context.Context) error {
	if p.noWorker {
		return nil
	}
	catalog := p.broker.Catalog
	driver := &agent.Agent{Store: p.store, Catalog: catalog, Models: p.models, Limits: p.settings.Limits}
	p.store.OnErasure(driver.Forget)
	stop, err := worker.Start(context.WithoutCancel(ctx), p.signaler, &activities.Activities{
		Store:  p.store,
		Agent:  driver,
		Broker: p.broker,
		Relay:  &relay.Relay{Store: p.store, Catalog: catalog, Secrets: p.broker.Secrets},

		Webhooks: p.webhooks,
	})
	if err == nil {
		p.onClose(func() error { stop(); return nil })
	}
	return err
}
