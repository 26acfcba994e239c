package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/gowebpki/jcs"
)

// Digest is a SHA-256 hash in lower-case hex.
type Digest string

// DigestOf hashes bytes.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return Digest(hex.EncodeToString(sum[:]))
}

// Canonical returns the RFC 8785 JSON of a value.
func Canonical[T any](value T) (json.RawMessage, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(plain)
}

// DigestOfJSON hashes the RFC 8785 JSON of a value.
func DigestOfJSON[T any](value T) (Digest, error) {
	canonical, err := Canonical(value)
	if err != nil {
		return "", err
	}
	return DigestOf(canonical), nil
}
