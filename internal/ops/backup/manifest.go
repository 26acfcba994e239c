// Package backup saves an installation as one archive, and puts one back safely.
package backup

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

const (
	format       = "countersign-backup/1"
	manifestName = "manifest.json"
	dumpName     = "countersign.dump"
	// top stands for the data folder in an archive, where each file has the name that it has there.
	top = datadir.Dir("")
)

// Database is the kind of database that holds the records.
type Database string

// A backup goes back only into its own kind.
const (
	SQLite   Database = "SQLite"
	Postgres Database = "Postgres"
)

func (d Database) records() string {
	if d == Postgres {
		return dumpName
	}
	return top.Database()
}

// Manifest describes an archive.
type Manifest struct {
	Format   string    `json:"format"`
	TakenAt  time.Time `json:"taken_at"`
	Database Database  `json:"database"`
	Schema   int64     `json:"schema"`
	// Files has the SHA-256 of every other file.
	Files map[string]domain.Digest `json:"files"`
}

// belongs reports whether a backup can hold a file of this name. No such name leaves the folder.
func belongs(name string) bool {
	named := append(keys.Files(top), top.Database(), dumpName, top.Config())
	return slices.Contains(named, name) ||
		strings.HasPrefix(name, top.Mailbox()+"/") && localizes(name)
}

// localizes is false for a name with a .. in it, or with what this system would read as more than a name.
func localizes(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil
}

// check compares the manifest with the hashes of what the archive really held.
func (m Manifest) check(found map[string]domain.Digest) error {
	switch {
	case m.Format == "":
		return errors.New("it has no manifest")
	case m.Format != format:
		return fmt.Errorf("its format is %q; this version reads %q", domain.Excerpt(m.Format, 60), format)
	case m.Database != SQLite && m.Database != Postgres, m.Schema < 1:
		return errors.New("its manifest names no database")
	case found[SQLite.records()] != "" && found[Postgres.records()] != "":
		return errors.New("it holds two databases")
	}
	if err := store.RequireKnown(m.Schema); err != nil {
		return err
	}
	for _, name := range slices.Concat([]string{m.Database.records(), top.SecretKey(), top.SigningKey()}, slices.Sorted(maps.Keys(m.Files))) {
		if found[name] == "" {
			return fmt.Errorf("%q is missing from it", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if found[name] != m.Files[name] {
			return fmt.Errorf("%q does not match the manifest", name)
		}
	}
	return nil
}
