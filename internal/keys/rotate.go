package keys

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

// Rotation is what Rotate did.
type Rotation struct {
	Path     string
	Old, New domain.Fingerprint
	// Resealed counts the credentials that the new key now encrypts, and Lost those that the old one could not read.
	Resealed, Lost int
}

// Rotate replaces a key, while no process is running. It writes the new key beside the old, commits the records
// to it, and only then puts it in place: so wherever it is killed, the key that the records name is on disk.
// Unless the old key is said to be lost, it must be in the folder.
func Rotate(ctx context.Context, dir datadir.Dir, records *store.Store, kind domain.KeyKind, lost bool) (Rotation, error) {
	f, fresh := fileOf(dir, kind), newKey()
	recorded, err := f.catchUp(ctx, records.Queries)
	if err != nil {
		return Rotation{}, err
	}
	if !lost && !f.holds(recorded) {
		return Rotation{}, f.mismatch()
	}
	if err := datadir.Write(f.next().path, fresh.text()); err != nil {
		return Rotation{}, err
	}
	done := Rotation{Path: f.path, Old: recorded, New: f.fingerprint(fresh)}
	if err := records.Update(ctx, func(tx *store.Tx) (err error) {
		if err := tx.ReplaceKey(ctx, kind, done.New); err != nil || kind != domain.KeySecret {
			return err
		}
		old, _ := f.read() // A key that is lost opens nothing.
		done.Resealed, done.Lost, err = tx.Reseal(ctx, resealing(newSealer(old), newSealer(fresh)))
		return err
	}); err != nil {
		return Rotation{}, err
	}
	return done, datadir.Move(f.next().path, f.path)
}

func resealing(old, fresh sealer) func(store.Connection) string {
	return func(connection store.Connection) string {
		purpose := CredentialOf(connection.Owner, connection.Provider)
		secret, err := old.Open(connection.Sealed, purpose)
		if err != nil {
			return ""
		}
		return fresh.Seal(secret, purpose)
	}
}
