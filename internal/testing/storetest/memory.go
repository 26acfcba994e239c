package storetest

import (
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// Remember saves an entry as if the run had written it and the owner had approved.
func (f *Fixture) Remember(kind domain.MemoryKind, text string) domain.Memory {
	source := domain.MemorySource{CallID: domain.NewID[domain.CallID]("call", store.Random), By: f.Caller.Actor()}
	entry := domain.MemoryWrite{Kind: kind, Text: text, Reason: "test"}.Entry(f.Run(), source, Must(f.Store.Now(f.t.Context()))(f.t))
	f.update(func(tx *store.Tx) error { return tx.AddMemory(f.t.Context(), entry) })
	return entry
}

// Forget deletes an entry.
func (f *Fixture) Forget(id domain.MemoryID) {
	f.update(func(tx *store.Tx) error {
		_, err := tx.DeleteMemory(f.t.Context(), f.Caller.Owner, id)
		return err
	})
}
