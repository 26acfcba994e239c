// Package keys holds the server's two keys: one signs evidence, and one encrypts secrets at rest.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// Keys are the server's keys.
type Keys struct {
	Signing ed25519.PrivateKey
	// Secrets are the keys as their files spell them.
	Secrets Secrets
	// Former are the public keys that signed evidence before Signing. Only Open knows them.
	Former []domain.ServerKey
	sealer
}

// Purpose says what a secret is for. What is sealed for one purpose does not open for another.
type Purpose string

// CredentialOf ties a connection's credential to its owner and its provider, so that it cannot be moved to another row.
// Stored credentials are sealed with these exact words.
func CredentialOf(owner domain.Owner, provider domain.Provider) Purpose {
	return Purpose(string(provider) + " token of " + string(owner.PersonID))
}

// Load reads the keys from the data folder, making them on first use.
func Load(dir datadir.Dir) (*Keys, error) {
	seed, err := fileOf(dir, domain.KeySigning).readOrCreate()
	if err != nil {
		return nil, err
	}
	secret, err := fileOf(dir, domain.KeySecret).readOrCreate()
	if err != nil {
		return nil, err
	}
	return &Keys{Signing: ed25519.NewKeyFromSeed(seed[:]), sealer: newSealer(secret),
		Secrets: Secrets{hex.EncodeToString(seed[:]), hex.EncodeToString(secret[:])}}, nil
}

type sealer struct{ aead cipher.AEAD }

func newSealer(secret key) sealer {
	block, _ := aes.NewCipher(secret[:])           // It refuses only a key of another length,
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and this only a cipher other than AES.
	return sealer{aead}
}

// Seal encrypts a secret with AES-256-GCM, as text that is safe in a URL.
func (s sealer) Seal(secret []byte, purpose Purpose) string {
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, secret, []byte(purpose))) //nolint:gosec // This AEAD draws its own nonce.
}

// Open reverses Seal.
func (s sealer) Open(sealed string, purpose Purpose) ([]byte, error) {
	box, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return nil, err
	}
	return s.aead.Open(nil, nil, box, []byte(purpose))
}
