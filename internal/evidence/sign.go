// Package evidence signs a run's ledger as a bundle and an audit as an archive, and checks them with no server at hand.
package evidence

import (
	"crypto/ed25519"
	"encoding/hex"
	"time"

	"github.com/countersign/countersign/domain"
)

// PublicKey returns the public half of a signing key.
func PublicKey(key ed25519.PrivateKey) domain.PublicKey {
	return domain.PublicKey(hex.EncodeToString(key[ed25519.SeedSize:]))
}

// Sign bundles a run's events. The count and head come from the run's own row,
// so events that have gone missing from the database show as missing.
func Sign(key ed25519.PrivateKey, run domain.Run, events []domain.Event, now time.Time) (domain.Evidence, error) {
	bundle := domain.Evidence{Format: domain.EvidenceFormat, RunID: run.ID, Status: run.Status, ExportedAt: now,
		EventCount: run.Progress.Events, Head: run.Progress.Head, Events: events, PublicKey: PublicKey(key)}
	var err error
	bundle.Signature, err = signature(key, bundle)
	return bundle, err
}

// signature signs a document. Each kind names its format, so that none can pass for another.
func signature[Document domain.Evidence | domain.AuditManifest](key ed25519.PrivateKey, document Document) (string, error) {
	signed, err := domain.Canonical(document)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(ed25519.Sign(key, signed)), nil
}
