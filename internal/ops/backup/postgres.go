package backup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"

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
