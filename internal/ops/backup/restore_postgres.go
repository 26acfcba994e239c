package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// intoPostgres bars the database first, since servers on other machines do not see this folder.
func (r *restoration) intoPostgres(ctx context.Context) error {
	records, err := store.MaintainPostgres(r.DatabaseURL)
	if err != nil {
		return err
	}
	defer func() { _ = records.Close() }()
	if err := r.loadOnce(ctx, records); err != nil {
		return err
	}
	if r.Restored, err = r.makeSafe(ctx, records, r.source()); err != nil {
		return err
	}
	return r.placeFiles()
}

// loadOnce goes on with what an attempt that was cut off has loaded. That may have been migrated since, and then could not be loaded over.
func (r *restoration) loadOnce(ctx context.Context, records *store.Maintenance) error {
	present, err := r.describeLoad(ctx, records)
	if err != nil {
		return err
	}
	if r.loaded() == present {
		return cmp.Or(r.begin(), records.Bar(ctx), records.RequireAlone(ctx))
	}
	if err := r.requireRoom(ctx, records); err != nil {
		return err
	}
	if err := r.replaceTables(ctx, records); err != nil {
		return err
	}
	if present, err = r.describeLoad(ctx, records); err != nil {
		return err
	}
	return r.noteLoaded(present)
}

// describeLoad stands for this archive being the source of the tables that this database has now.
func (r *restoration) describeLoad(ctx context.Context, records *store.Maintenance) (domain.Digest, error) {
	address, _, err := forLibpq(r.DatabaseURL)
	if err != nil {
		return "", err
	}
	incarnation, err := records.Incarnation(ctx)
	return domain.DigestOf(fmt.Appendln(nil, r.Manifest.Files[dumpName], address, incarnation)), err
}

func (r *restoration) requireRoom(ctx context.Context, records *store.Maintenance) error {
	switch schema, err := records.Schema(ctx); {
	case err != nil:
		return err
	case schema > 0 && !r.replace:
		return errOccupied
	case schema > r.Manifest.Schema:
		return fmt.Errorf("the database has a newer schema (%d) than the backup (%d), and its extra tables would be left behind; restore into an empty database", schema, r.Manifest.Schema)
	default:
		return cmp.Or(requirePrograms("pg_dump", "pg_restore"), records.RequireAlone(ctx))
	}
}

// replaceTables lifts its own bars again if it fails with the old records still in place.
func (r *restoration) replaceTables(ctx context.Context, records *store.Maintenance) error {
	before, err := records.Incarnation(ctx)
	if err != nil {
		return err
	}
	wasWhole, wasUnbarred := r.Dir.RequireWhole() == nil, records.RequireUnbarred(ctx) == nil
	if err = r.barAndLoad(ctx, records, before != 0); err == nil {
		return nil
	}
	// A pg_restore that was cut off may still commit, for as long as it is connected.
	ctx = context.WithoutCancel(ctx)
	if records.RequireAlone(ctx) != nil {
		return err
	}
	if after, unknown := records.Incarnation(ctx); unknown != nil || after != before {
		return err
	}
	if wasUnbarred {
		err = errors.Join(err, records.Unbar(ctx))
	}
	if wasWhole {
		err = errors.Join(err, os.RemoveAll(r.Aside), os.RemoveAll(r.Dir.Restoring()))
	}
	return fmt.Errorf("the records are as they were: %w", err)
}

func (r *restoration) barAndLoad(ctx context.Context, records *store.Maintenance, occupied bool) error {
	if err := r.begin(); err != nil {
		return err
	}
	// A server may have started just before the bar.
	if err := cmp.Or(records.Bar(ctx), records.RequireAlone(ctx)); err != nil {
		return err
	}
	if occupied {
		// Each attempt has its own name, since a later one may be dumping what an earlier one loaded.
		partial := filepath.Join(string(r.staged), "replaced.dump")
		if err := r.dump(ctx, partial); err != nil {
			return err
		}
		if err := move(partial, filepath.Join(r.Aside, time.Now().UTC().Format(stamp)+"-"+dumpName)); err != nil {
			return err
		}
	}
	return r.load(ctx, filepath.Join(string(r.staged), dumpName))
}
