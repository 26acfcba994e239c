package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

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
