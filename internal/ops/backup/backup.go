// Package backup saves an installation as one archive, and puts one back. Site.Take writes the records, the keys, the
// config and the local mailbox while servers may be running. Site.Restore needs them stopped. A backup knows nothing of
// what was sent or revoked after it was taken, so no server can start until store.Tx.Restore has made the records safe.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/countersign/countersign/internal/keys"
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
	} else if err == nil {
		err = store.RequireKnown(schema)
	}
	if err != nil {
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

// Take writes a backup to a new file, which appears whole or not at all. Servers may be running.
// It is encrypted if there are recipients, and then nothing is written in the clear outside the data folder.
func (s Site) Take(ctx context.Context, path string, recipients ...age.Recipient) (manifest Manifest, err error) {
	if exists(path) {
		return manifest, fmt.Errorf("%s exists; a backup replaces nothing, so give a new name", path)
	}
	err = s.Running(ctx, func(records *store.Maintenance) error {
		beside, err := os.MkdirTemp(filepath.Dir(path), ".countersign-partial-")
		if err != nil {
			return fmt.Errorf("cannot write beside %s: %w", path, errors.Unwrap(err))
		}
		defer func() { _ = os.RemoveAll(beside) }()
		work, remove, err := s.Dir.Scratch(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = remove() }() // A server removes what is left.
		partial := filepath.Join(beside, "archive")
		if manifest, err = s.takeInto(ctx, records, string(work), partial, recipients); err != nil {
			return err
		}
		return datadir.Move(partial, path)
	})
	return manifest, err
}

func (s Site) takeInto(ctx context.Context, records *store.Maintenance, work, path string, recipients []age.Recipient) (manifest Manifest, err error) {
	manifest = Manifest{Format: format, Database: s.database()}
	if manifest.Schema, err = records.Schema(ctx); err != nil {
		return manifest, err
	}
	if manifest.TakenAt, err = records.Now(ctx); err != nil {
		return manifest, err
	}
	// The keys are copied before the records and checked after them, so that no rotation can come between.
	if err := copyKeys(s.Dir, datadir.Dir(work)); err != nil {
		return manifest, err
	}
	if err := s.snapshot(ctx, records, filepath.Join(work, manifest.Database.records())); err != nil {
		return manifest, err
	}
	if keys.Check(ctx, datadir.Dir(work), records.Queries) != nil {
		return manifest, errors.Join(errors.New("no backup was made, since it would lack the keys of its records"), keys.Check(ctx, s.Dir, records.Queries))
	}
	archive, err := newPacker(path, manifest, recipients)
	if err != nil {
		return manifest, err
	}
	for _, name := range append(keys.Files(top), manifest.Database.records()) {
		err = errors.Join(err, archive.add(name, filepath.Join(work, name)))
	}
	// The mailbox is read after the records, so it has every mail that they say was sent.
	err = errors.Join(err, archive.add(top.Config(), cmp.Or(s.Dir.ConfigElsewhere(), s.Dir.Config())), archive.addFolder(string(s.Dir), top.Mailbox()), archive.finish(), ctx.Err())
	if err != nil {
		return manifest, err
	}
	return archive.manifest, archive.manifest.check(archive.manifest.Files)
}

func copyKeys(from, to datadir.Dir) error {
	for _, name := range keys.Files(top) {
		key, err := os.ReadFile(filepath.Join(string(from), name)) //nolint:gosec // The operator names the folder.
		if err == nil {
			err = datadir.Write(filepath.Join(string(to), name), key)
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s Site) snapshot(ctx context.Context, records *store.Maintenance, path string) error {
	if s.database() == Postgres {
		return s.dump(ctx, path)
	}
	if err := records.Snapshot(ctx, path); err != nil {
		return err
	}
	// So that no server starts on the file if someone takes it out of the archive by hand.
	snapshot, err := store.MaintainSQLite(path)
	if err != nil {
		return err
	}
	return errors.Join(snapshot.Bar(ctx), snapshot.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}
