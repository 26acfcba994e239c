package domain

import "time"

// EvidenceFormat names the version of the bundle's layout.
const EvidenceFormat = "countersign-evidence/1"

// PublicKey is an Ed25519 public key in hex.
type PublicKey string

// Evidence is a run's whole ledger, signed by the server.
type Evidence struct {
	Format     string    `json:"format"`
	RunID      RunID     `json:"run_id"`
	Status     RunStatus `json:"status" doc:"The run's status when the bundle was made."`
	ExportedAt time.Time `json:"exported_at"`
	EventCount int       `json:"event_count"`
	Head       Digest    `json:"head" doc:"The hash of the last event."`
	Events     []Event   `json:"events" nullable:"false"`
	PublicKey  PublicKey `json:"public_key"`
	Signature  string    `json:"signature,omitempty" doc:"Ed25519, in hex, over the RFC 8785 JSON of the bundle without this field."`
}
