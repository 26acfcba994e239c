package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

// Outcome is what a restore did.
type Outcome struct {
	store.Restored
	// Manifest is zero for a restore in place.
	Manifest Manifest
	// Aside is the folder with what was replaced, if anything was.
	Aside string
}

// restoration is one attempt to put an archive back.
type restoration struct {
	Site
	Outcome
	// staged has the archive's files until they are put in place.
	staged  datadir.Dir
	replace bool
}

var errOccupied = errors.New("there are records here already; give --replace to set them aside, or restore to a new place")

// Restore puts a backup back, and makes it safe. Until that is all done, no server can start.
func (s Site) Restore(ctx context.Context, path string, replace bool, keys Unlock) (outcome Outcome, err error) {
	unlock, err := s.lock()
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	staged, remove, err := s.Dir.Scratch(ctx)
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, remove()) }()
	r := &restoration{Site: s, staged: staged, replace: replace}
	if r.Manifest, err = unpack(path, string(r.staged), keys); err != nil {
		return outcome, err
	}
	switch {
	case r.Manifest.Database == Postgres && s.database() == SQLite:
		err = errors.New("the backup is of a Postgres database, so give --database-url")
	case r.Manifest.Database == SQLite && s.database() == Postgres:
		err = errors.New("the backup is of a SQLite database, and cannot go into Postgres; leave out --database-url")
	case s.database() == Postgres:
		err = r.intoPostgres(ctx)
	default:
		err = r.intoSQLite(ctx)
	}
	return r.Outcome, err
}

// RestoreInPlace makes records safe that were put back by other means.
func (s Site) RestoreInPlace(ctx context.Context) (outcome Outcome, err error) {
	err = s.Stopped(ctx, func(records *store.Maintenance) (err error) {
		if err = records.Bar(ctx); err == nil {
			outcome.Restored, err = s.makeSafe(ctx, records, "by other means")
		}
		return err
	})
	return outcome, err
}

func (s Site) makeSafe(ctx context.Context, records *store.Maintenance, source string) (held store.Restored, err error) {
	if err := records.Migrate(ctx); err != nil {
		return held, fmt.Errorf("migrate the restored records: %w", err)
	}
	err = records.Update(ctx, func(tx *store.Tx) (err error) {
		if held, err = tx.Restore(ctx, source); err != nil {
			return err
		}
		present, _ := datadir.ReadLine(s.Dir.OwnerToken()) // A new folder has none.
		held.People, err = tx.SuspendPeople(ctx, present)
		return err
	})
	return held, err
}

func (r *restoration) source() string {
	return "from the backup of " + r.Manifest.TakenAt.Format(time.RFC3339)
}

// intoSQLite makes the records safe before they are put where a server would look.
func (r *restoration) intoSQLite(ctx context.Context) error {
	if exists(r.Dir.Database()) && !r.replace {
		return errOccupied
	}
	records, err := store.MaintainSQLite(r.staged.Database())
	if err != nil {
		return err
	}
	r.Restored, err = r.makeSafe(ctx, records, r.source())
	if err := errors.Join(err, records.Close()); err != nil {
		return err
	}
	if err := r.begin(); err != nil {
		return err
	}
	return r.placeFiles(top.Database(), top.Database()+"-wal", top.Database()+"-shm", top.Database()+"-journal")
}

const (
	asidePrefix = "replaced-"
	stamp       = "20060102T150405.000Z"
)

// begin marks the folder so that no server starts in it, and makes the folder for the files that are replaced.
// After an interrupted attempt, it uses the folder that that attempt made.
func (r *restoration) begin() error {
	mark, err := datadir.ReadOrCreate(r.Dir.Restoring(), []byte(asidePrefix+time.Now().UTC().Format(stamp)))
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(string(mark), "\n")
	if !strings.HasPrefix(name, asidePrefix) || filepath.Base(name) != name {
		return fmt.Errorf("%s is damaged; remove it, and restore again", r.Dir.Restoring())
	}
	r.Aside = filepath.Join(string(r.Dir), name)
	return errors.Join(os.MkdirAll(r.Aside, 0o700), datadir.Sync(string(r.Dir)))
}

// noteLoaded adds a second line to the mark that begin made.
func (r *restoration) noteLoaded(load domain.Digest) error {
	return datadir.Write(r.Dir.Restoring(), []byte(filepath.Base(r.Aside)+"\n"+string(load)))
}

// loaded returns what an attempt that was cut off has noted, or "".
func (r *restoration) loaded() domain.Digest {
	mark, _ := os.ReadFile(r.Dir.Restoring()) // No mark is no attempt.
	_, load, _ := strings.Cut(string(mark), "\n")
	return domain.Digest(load)
}

// placeFiles moves the keys, and the named files, aside and then puts the backup's in their place.
// It replaces no other file: the mail that was sent since the backup is the proof that a restore looks for.
func (r *restoration) placeFiles(replaced ...string) error {
	for _, name := range append(keys.Files(top), replaced...) {
		if err := r.setAside(name); err != nil {
			return err
		}
	}
	for name := range r.Manifest.Files {
		if target := filepath.Join(string(r.Dir), name); name != dumpName && !exists(target) {
			if err := move(filepath.Join(string(r.staged), name), target); err != nil {
				return err
			}
		}
	}
	if os.Remove(r.Aside) == nil { // It was empty.
		r.Aside = ""
	}
	return errors.Join(os.Remove(r.Dir.Restoring()), datadir.Sync(string(r.Dir)))
}

func (r *restoration) setAside(name string) error {
	present, aside := filepath.Join(string(r.Dir), name), filepath.Join(r.Aside, name)
	switch {
	case !exists(present):
		return nil
	case exists(aside): // So an earlier attempt put the present one there.
		return os.Remove(present)
	default:
		return move(present, aside)
	}
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return datadir.Move(from, to)
}
