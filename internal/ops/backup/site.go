package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

// Site is an installation: its data folder, and its Postgres database if it has one.
type Site struct {
	Dir         datadir.Dir
	DatabaseURL string
}

func (s Site) database() Database {
	if s.DatabaseURL != "" {
		return Postgres
	}
	return SQLite
}

// open refuses a site with no records, since a wrong flag would otherwise seem to succeed, and one with a later release's.
func (s Site) open(ctx context.Context) (records *store.Maintenance, err error) {
	if err := s.Dir.RequireWhole(); err != nil {
		return nil, err
	}
	if s.database() == Postgres {
		records, err = store.MaintainPostgres(s.DatabaseURL)
	} else {
		records, err = store.MaintainSQLite(s.Dir.Database())
	}
	if err != nil {
		return nil, err
	}
	schema, err := records.Schema(ctx)
	if err == nil && schema == 0 {
		err = errors.New("it holds no records of Countersign's")
	}
	if err = cmp.Or(err, store.RequireKnown(schema)); err != nil {
		return nil, errors.Join(fmt.Errorf("read the %s database: %w", s.database(), err), records.Close())
	}
	return records, nil
}

// lock keeps servers out of the folder.
func (s Site) lock() (unlock func() error, err error) {
	if err := s.Dir.Create(); err != nil {
		return nil, err
	}
	if unlock, err = s.Dir.Lock(); errors.Is(err, datadir.ErrInUse) {
		err = fmt.Errorf("%w; stop every server and worker first", err)
	}
	return unlock, err
}

// Stopped does work on the records of a site at which nothing is running.
func (s Site) Stopped(ctx context.Context, work func(*store.Maintenance) error) error {
	records, err := s.open(ctx)
	if err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return errors.Join(err, records.Close())
	}
	if err = records.RequireAlone(ctx); err == nil {
		err = work(records)
	}
	return errors.Join(err, records.Close(), unlock())
}

// Running does work on the records of a site, whether or not its servers are running. It never migrates under them.
func (s Site) Running(ctx context.Context, work func(*store.Maintenance) error) error {
	records, err := s.open(ctx)
	if err != nil {
		return err
	}
	if err = records.RequireUnbarred(ctx); err == nil {
		err = work(records)
	}
	return errors.Join(err, records.Close())
}
