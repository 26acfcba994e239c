package datadir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	// scratchLock is shared by the backups and restores that are under way.
	scratchLock   = "scratch.lock"
	scratchPrefix = ".backup-"
)

// Scratch makes a folder for the copy of the records that a backup or a restore works on. No erasure reaches such a copy,
// so one whose process was killed is removed by ClearScratch.
func (d Dir) Scratch(ctx context.Context) (_ Dir, remove func() error, err error) {
	if err := d.ClearScratch(); err != nil {
		return "", nil, err
	}
	lock := flock.New(d.path(scratchLock))
	if _, err := lock.TryRLockContext(ctx, lockRetry); err != nil {
		return "", nil, err
	}
	folder, err := os.MkdirTemp(string(d), scratchPrefix)
	if err != nil {
		return "", nil, errors.Join(err, lock.Unlock())
	}
	return Dir(folder), func() error { return errors.Join(os.RemoveAll(folder), lock.Unlock()) }, nil
}

// ClearScratch removes the folders that killed backups and restores have left. It does nothing while one is under way.
func (d Dir) ClearScratch() error {
	entries, err := os.ReadDir(string(d))
	var left []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) || entry.Name() == ".restore" { // A restore by v0.1.0 used that name.
			left = append(left, filepath.Join(string(d), entry.Name()))
		}
	}
	if err != nil || len(left) == 0 {
		return err
	}
	lock := flock.New(d.path(scratchLock))
	if free, err := lock.TryLock(); err != nil || !free {
		return err
	}
	for _, folder := range left {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return errors.Join(err, lock.Unlock())
}
