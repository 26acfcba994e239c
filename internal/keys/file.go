package keys

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
)

type key [32]byte

func newKey() (k key) {
	_, _ = rand.Read(k[:]) // It never fails.
	return k
}

func (k key) text() []byte { return []byte(hex.EncodeToString(k[:]) + "\n") }

// file is where a key of one kind is kept.
type file struct {
	kind domain.KeyKind
	path string
}

var kinds = []domain.KeyKind{domain.KeySecret, domain.KeySigning}

func fileOf(dir datadir.Dir, kind domain.KeyKind) file {
	if kind == domain.KeySigning {
		return file{kind, dir.SigningKey()}
	}
	return file{kind, dir.SecretKey()}
}

// next holds the new key during a rotation.
func (f file) next() file { return file{f.kind, f.path + ".next"} }

func (f file) fingerprint(k key) domain.Fingerprint {
	if f.kind == domain.KeySigning {
		return domain.Fingerprint(hex.EncodeToString(ed25519.NewKeyFromSeed(k[:])[ed25519.SeedSize:]))
	}
	return domain.Fingerprint(domain.DigestOf(append([]byte("secret key\n"), k[:]...)))
}

func (f file) holds(wanted domain.Fingerprint) bool {
	k, err := f.read()
	return err == nil && f.fingerprint(k) == wanted
}

func (f file) read() (key, error) { return f.parse(os.ReadFile(filepath.Clean(f.path))) }

func (f file) readOrCreate() (key, error) {
	return f.parse(datadir.ReadOrCreate(f.path, newKey().text()))
}

func (f file) parse(text []byte, err error) (key, error) {
	if err != nil {
		return key{}, err
	}
	raw, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(raw) != len(key{}) {
		return key{}, fmt.Errorf("%s is damaged: it must hold %d bytes in hex", f.path, len(key{}))
	}
	return key(raw), nil
}
