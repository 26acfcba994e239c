package domain

import "time"

// KeyKind says what one of the server's keys is for.
type KeyKind string

// One key encrypts consent, and one signs evidence.
const (
	KeySecret  KeyKind = "secret"
	KeySigning KeyKind = "signing"
)

// Fingerprint names a key without giving it away.
type Fingerprint string

// ServerKey is a key that the server has, or once had.
type ServerKey struct {
	Kind        KeyKind     `json:"-"`
	Fingerprint Fingerprint `json:"public_key"`
	AddedAt     time.Time   `json:"added_at"`
	RetiredAt   time.Time   `json:"retired_at,omitzero"`
}
