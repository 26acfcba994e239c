package backup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

func (s Site) dump(ctx context.Context, path string) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil { // pg_dump would let everyone read it.
		return err
	}
	return s.run(ctx, "pg_dump", "--format=custom", "--exclude-table="+store.BarTable, "--file="+path)
}

// load replaces the database's tables in one transaction.
func (s Site) load(ctx context.Context, path string) error {
	return s.run(ctx, "pg_restore", "--single-transaction", "--clean", "--if-exists", "--no-owner", "--no-privileges", path)
}

func requirePrograms(names ...string) error {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%s is not on PATH: install Postgres's client programs, of the server's version or newer", name)
		}
	}
	return nil
}

func (s Site) run(ctx context.Context, program string, args ...string) error {
	address, password, err := forLibpq(s.DatabaseURL)
	if err := errors.Join(err, requirePrograms(program)); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, program, append([]string{"--no-password", "--dbname=" + address}, args...)...) //nolint:gosec // Postgres's own programs.
	command.Env = append(os.Environ(), "PGPASSWORD="+password, "PGAPPNAME="+store.ApplicationName)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(string(output)))
	}
	return nil
}

// forLibpq takes out of an address the passwords, which a command line would show to every user, and the settings that only pgx knows.
func forLibpq(databaseURL string) (address, password string, err error) {
	config, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		return "", "", err
	}
	parsed, err := url.Parse(databaseURL)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" {
		return "", "", errors.New("--database-url: for a backup or a restore it must begin with postgres://")
	}
	query := parsed.Query()
	for _, name := range []string{"password", "sslpassword", "default_query_exec_mode", "statement_cache_capacity", "description_cache_capacity"} {
		query.Del(name)
	}
	for name := range config.RuntimeParams {
		query.Del(name)
	}
	if parsed.User != nil {
		parsed.User = url.User(parsed.User.Username())
	}
	parsed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq reads a plus as itself.
	return parsed.String(), config.Password, nil
}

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

// loadOnce loads the dump, unless an interrupted attempt already has. Those tables may have been migrated since,
// and the dump could then not be loaded over them.
func (r *restoration) loadOnce(ctx context.Context, records *store.Maintenance) error {
	present, err := r.describeLoad(ctx, records)
	if err != nil {
		return err
	}
	if r.loaded() == present {
		return r.keepServersOut(ctx, records)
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

// describeLoad returns a digest of this archive's dump together with the tables that the database has now.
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
	}
	if err := requirePrograms("pg_dump", "pg_restore"); err != nil {
		return err
	}
	return records.RequireAlone(ctx)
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

// keepServersOut marks the folder and bars the database. It then checks that no server started just before the bar.
func (r *restoration) keepServersOut(ctx context.Context, records *store.Maintenance) error {
	if err := r.begin(); err != nil {
		return err
	}
	if err := records.Bar(ctx); err != nil {
		return err
	}
	return records.RequireAlone(ctx)
}

func (r *restoration) barAndLoad(ctx context.Context, records *store.Maintenance, occupied bool) error {
	if err := r.keepServersOut(ctx, records); err != nil {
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
