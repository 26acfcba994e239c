package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign/countersign/internal/ops/datadir"
)

const sharingNeeds = "more than one process needs --temporal-address and --database-url"

// shares reports whether this process can run beside others: it keeps neither the records nor Temporal in its folder.
func (o *options) shares() bool { return o.databaseURL != "" && o.temporalAddress != "" }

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

// advertise is the last stage, so that at a shutdown clients are sent to another server first.
func (s *server) advertise(context.Context) error {
	withdraw, err := s.dir.Advertise(s.url)
	s.onClose(withdraw)
	return err
}
