package passkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// sealed returns the bytes that the server signs. They begin unlike any JSON, which is all else that its key signs.
func sealed(ring domain.Keyring) []byte {
	ring.Signature = nil
	canonical, _ := domain.Canonical(ring) // A keyring always encodes.
	return append([]byte("countersign-keyring/1\n"), canonical...)
}

// Seal signs a keyring with the server's key.
func Seal(ring domain.Keyring, key ed25519.PrivateKey) domain.Keyring {
	ring.Signature = ed25519.Sign(key, sealed(ring))
	return ring
}

// CheckSeal refuses a keyring that has passkeys, unless the server signed it as it is.
func CheckSeal(ring domain.Keyring, server ed25519.PublicKey) error {
	if !ring.Enrolled() || len(server) == ed25519.PublicKeySize && ed25519.Verify(server, sealed(ring), ring.Signature) {
		return nil
	}
	return domain.Errorf(domain.CodeWrongState, "the record of the person's passkeys was changed outside Countersign, so none of them is trusted; "+
		"whoever runs the server must look into that, and can then run: countersign reset-passkeys")
}

// recoveryCodes is how many recovery codes a person is given at a time.
const recoveryCodes = 8

// NewRecoveryCodes replaces a keyring's recovery codes, and returns them. Each has 100 random bits, so a fast hash is safe.
func NewRecoveryCodes(ring *domain.Keyring) (codes []string) {
	ring.RecoveryCodes = nil
	for range recoveryCodes {
		text := strings.ToLower(rand.Text())
		code := strings.Join([]string{text[:5], text[5:10], text[10:15], text[15:20]}, "-")
		codes, ring.RecoveryCodes = append(codes, code), append(ring.RecoveryCodes, hashCode(code))
	}
	return codes
}

// SpendRecoveryCode takes a code off a keyring, and reports whether it was there. Letter case, spaces and hyphens do not matter.
func SpendRecoveryCode(ring *domain.Keyring, code string) bool {
	i := slices.Index(ring.RecoveryCodes, hashCode(code))
	if i >= 0 {
		ring.RecoveryCodes = slices.Delete(slices.Clone(ring.RecoveryCodes), i, i+1)
	}
	return i >= 0
}

func hashCode(code string) domain.Digest {
	return domain.DigestOf([]byte(strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(code, "-", " ")), ""))))
}
