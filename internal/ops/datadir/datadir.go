// Package datadir looks after a server's data folder. It names the files there, writes them so that a crash leaves
// none half written, measures the disk, and has the locks by which processes share the folder.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/countersign/countersign/internal/format/plaintext"
)

// Dir is a data folder.
type Dir string

// Default is the folder that commands use unless they are given another.
func Default() (Dir, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no data folder: give --data-dir, since %w", err)
	}
	return Dir(filepath.Join(home, ".countersign")), nil
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// OwnerToken holds the owner's token.
func (d Dir) OwnerToken() string { return d.path("owner.token") }

// ServerURL holds a running server's address, the only one to which the owner's token is sent.
func (d Dir) ServerURL() string { return d.path("server.url") }

// Config is where the config is looked for, after the working folder.
func (d Dir) Config() string { return d.path("countersign.yaml") }

// ConfigPath names the config that the last server found in its working folder, if it found one there.
func (d Dir) ConfigPath() string { return d.path("config.path") }

// ConfigElsewhere returns the config that ConfigPath names, or "" if there is none or it has been deleted.
func (d Dir) ConfigElsewhere() string {
	path, _ := ReadLine(d.ConfigPath()) // No file names none.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

// Database holds the records, unless they are in Postgres.
func (d Dir) Database() string { return d.path("countersign.db") }

// Temporal is the embedded Temporal server's file. No record depends on it.
func (d Dir) Temporal() string { return d.path("temporal.db") }

// TemporalClient holds the running embedded server's address and credential, for Temporal's CLI.
func (d Dir) TemporalClient() string { return d.path("temporal.toml") }

// Mailbox holds the local mailbox's inbox and sent folders.
func (d Dir) Mailbox() string { return d.path("mailbox") }

// SigningKey signs evidence.
func (d Dir) SigningKey() string { return d.path("signing.key") }

// SecretKey encrypts what the database must not hold in the clear.
func (d Dir) SecretKey() string { return d.path("secret.key") }

// Create makes the folder, for its user alone.
func (d Dir) Create() error { return os.MkdirAll(string(d), 0o700) }

// Write replaces a file whole or not at all, readable by its user alone.
func Write(path string, content []byte) error { return place(path, content, Move) }

// ReadLine returns a token or an address, from a file that a person may have saved again.
func ReadLine(path string) (string, error) {
	content, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return "", err
	}
	text, err := plaintext.Decode(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.TrimSpace(text), nil
}

// ReadOrCreate returns a file's content, first writing fresh if there is no such file.
// Of several processes that start together, one writes and all read the same.
func ReadOrCreate(path string, fresh []byte) ([]byte, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := place(path, fresh, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return os.ReadFile(filepath.Clean(path))
}

func place(path string, content []byte, move func(from, to string) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return move(file.Name(), path)
}

// Restoring exists while a restore replaces the folder's files. It names the folder that has what they replace.
func (d Dir) Restoring() string { return d.path("restoring") }

// RequireWhole refuses a folder in which a restore was cut off.
func (d Dir) RequireWhole() error {
	if _, err := os.Stat(d.Restoring()); err == nil {
		return fmt.Errorf("a restore into %s has not finished; run countersign restore FILE --replace again", d)
	}
	return nil
}

// Move renames a file in a way that outlasts a loss of power.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Sync writes a folder's list of files to disk, which Windows does unasked.
func Sync(folder string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	open, err := os.Open(filepath.Clean(folder))
	if err != nil {
		return err
	}
	return errors.Join(open.Sync(), open.Close())
}

// leastRoom is the free space in the data folder below which /readyz fails with disk_full.
//
// leastRoom is about what SQLite's log grows to between checkpoints. With less, writes fail now or very soon.
const leastRoom = 4 << 20

// Room is how many more bytes a disk can take.
type Room uint64

// Full reports whether the disk has too little room to work with.
func (r Room) Full() bool { return r < leastRoom }

// Full reports whether the folder's disk is known to be full.
func (d Dir) Full() bool {
	room, err := d.Room()
	return err == nil && room.Full()
}
