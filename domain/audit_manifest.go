package domain

import "time"

// AuditFormat names the version of an audit archive's layout.
const AuditFormat = "countersign-audit/1"

// MaxArchiveRows bounds an archive, whose rows are sorted and checked in memory.
const MaxArchiveRows = 200_000

// TrailHead is the latest entry of a tenant's trail of changes.
type TrailHead struct {
	Seq  int    `json:"seq"`
	Hash Digest `json:"hash"`
}

// AuditManifest says what an audit archive answers and which files it has, under the server's signature.
type AuditManifest struct {
	Format     string     `json:"format"`
	Tenant     Tenant     `json:"tenant"`
	ExportedAt time.Time  `json:"exported_at"`
	ExportedBy Actor      `json:"exported_by"`
	Filter     AuditQuery `json:"filter"`
	// Trail is nil in an owner's archive, which has only their own runs and changes, and so no whole chain.
	Trail *TrailHead `json:"trail,omitempty"`
	// Files has the hash of every other file, by its path.
	Files     map[string]Digest `json:"files,omitempty"`
	PublicKey PublicKey         `json:"public_key"`
	Signature string            `json:"signature,omitempty"`
}

// Covers reports whether a row belongs in the archive. What happens while that is being written does not.
func (m AuditManifest) Covers(row AuditRow) bool {
	return m.Filter.Matches(row) && !row.At.After(m.ExportedAt)
}
