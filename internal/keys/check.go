package keys

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/datadir"
	"github.com/countersign/countersign/internal/store"
)

// Open is Load for a process that is starting. It finishes a rotation that was killed, and on first use ties the records to these keys.
func Open(ctx context.Context, dir datadir.Dir, records *store.Store) (*Keys, error) {
	for _, kind := range kinds {
		f := fileOf(dir, kind)
		recorded, err := f.catchUp(ctx, records.Queries)
		if err == nil && recorded == "" {
			err = f.adopt(ctx, records)
		}
		if err != nil {
			return nil, err
		}
	}
	loaded, err := Load(dir)
	if err == nil {
		loaded.Former, err = records.FormerKeys(ctx)
	}
	return loaded, err
}

// catchUp puts the next key in place if the records have already moved to it, and returns the key that they name.
func (f file) catchUp(ctx context.Context, records store.Queries) (domain.Fingerprint, error) {
	recorded, err := records.CurrentKey(ctx, f.kind)
	if err != nil || !f.next().holds(recorded) {
		return recorded, err
	}
	if err := datadir.Move(f.next().path, f.path); err != nil && !f.holds(recorded) { // Another process may have been quicker.
		return "", err
	}
	return recorded, nil
}

func (f file) adopt(ctx context.Context, records *store.Store) error {
	k, err := f.readOrCreate()
	if err != nil {
		return err
	}
	return records.Update(ctx, func(tx *store.Tx) error { return tx.AdoptKey(ctx, f.kind, f.fingerprint(k)) })
}

// Check returns an error if the folder's keys are not those that the records were written with. It changes nothing.
func Check(ctx context.Context, dir datadir.Dir, records store.Queries) (mismatches error) {
	for _, kind := range kinds {
		recorded, err := records.CurrentKey(ctx, kind)
		if err != nil {
			return err
		}
		if f := fileOf(dir, kind); recorded != "" && !f.holds(recorded) && !f.next().holds(recorded) {
			mismatches = errors.Join(mismatches, f.mismatch())
		}
	}
	return mismatches
}

func (f file) mismatch() error {
	return fmt.Errorf("%s is not the key that the records were written with: put that one there, "+
		"or if it is lost, run countersign rotate %s-key --lost", f.path, f.kind)
}

// Files lists the files that can hold a key.
func Files(dir datadir.Dir) (paths []string) {
	for _, kind := range kinds {
		f := fileOf(dir, kind)
		paths = append(paths, f.path, f.next().path)
	}
	return paths
}
