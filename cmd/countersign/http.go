package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/countersign/countersign/api"
	"github.com/countersign/countersign/internal/control"
	"github.com/countersign/countersign/internal/ops/version"
	"github.com/countersign/countersign/internal/throttle"
	"github.com/countersign/countersign/internal/web"
)

const (
	maxDrainDelay = 5 * time.Minute
	// waitGrace lets a call that is about to be answered get its answer.
	waitGrace    = time.Second
	requestGrace = 30 * time.Second
)

func (s *server) serveHTTP(ctx context.Context) error {
	s.control = &control.Control{Store: s.store, Signaler: s.signaler, Broker: s.broker, Mail: s.mail, Connections: s.connections, Keys: s.keys, Version: version.Current().Version,
		PublicURL: s.publicURL, Provider: s.provider, Throttle: throttle.New(s.settings.RateLimit.PerMinute()),
		Models: s.models.Specs, Limits: s.settings.Limits, Endpoints: s.webhooks}
	if !s.shares() {
		s.control.FolderFull = s.dir.Full
	}
	if s.temporalUI != nil {
		s.control.TemporalUI = s.publicURL + web.TemporalPath
	}
	pages, err := web.New(s.control, s.owner.TenantID, s.temporalUI)
	if err != nil {
		return err
	}
	mux, router := http.NewServeMux(), api.New(s.control)
	mux.Handle("/", pages)
	for _, path := range []string{"/v1/", "/mcp", "/healthz", "/readyz", "/openapi.json"} {
		mux.Handle(path, router)
	}
	front := &http.Server{Handler: s.telemetry.HTTP(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = front.Serve(s.listener) }() // It returns when the listener is closed.
	s.onClose(func() error { return s.drain(context.WithoutCancel(ctx), front) })
	return nil
}

// drain turns a load balancer away, lets requests finish, and ends streams so that they resume elsewhere.
func (s *server) drain(ctx context.Context, front *http.Server) error {
	s.control.Drain()
	time.Sleep(s.drainDelay)
	time.AfterFunc(waitGrace, s.control.EndWaits)
	ctx, stop := context.WithTimeout(ctx, requestGrace)
	defer stop()
	if err := front.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("requests were cut off after %v", requestGrace), front.Close())
	}
	return nil
}
