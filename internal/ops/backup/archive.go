package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/store"
)

const (
	format       = "countersign-backup/1"
	manifestName = "manifest.json"
	dumpName     = "countersign.dump"
	// top stands for the data folder in an archive, where each file has the name that it has there.
	top = datadir.Dir("")
)

// Database is the kind of database that holds the records.
type Database string

// A backup goes back only into its own kind.
const (
	SQLite   Database = "SQLite"
	Postgres Database = "Postgres"
)

func (d Database) records() string {
	if d == Postgres {
		return dumpName
	}
	return top.Database()
}

// Manifest describes an archive.
type Manifest struct {
	Format   string    `json:"format"`
	TakenAt  time.Time `json:"taken_at"`
	Database Database  `json:"database"`
	Schema   int64     `json:"schema"`
	// Files has the SHA-256 of every other file.
	Files map[string]domain.Digest `json:"files"`
}

// allowedName reports whether a backup can hold a file of this name. No such name leaves the folder.
func allowedName(name string) bool {
	named := append(keys.Files(top), top.Database(), dumpName, top.Config())
	return slices.Contains(named, name) ||
		strings.HasPrefix(name, top.Mailbox()+"/") && isLocalName(name)
}

// isLocalName is false for a name with .. in it, or with anything else that this system gives a special meaning in a path.
func isLocalName(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil
}

// check compares the manifest with the hashes of what the archive really held.
func (m Manifest) check(found map[string]domain.Digest) error {
	switch {
	case m.Format == "":
		return errors.New("it has no manifest")
	case m.Format != format:
		return fmt.Errorf("its format is %q; this version reads %q", domain.Excerpt(m.Format, 60), format)
	case m.Database != SQLite && m.Database != Postgres, m.Schema < 1:
		return errors.New("its manifest names no database")
	case found[SQLite.records()] != "" && found[Postgres.records()] != "":
		return errors.New("it holds two databases")
	}
	if err := store.RequireKnown(m.Schema); err != nil {
		return err
	}
	for _, name := range slices.Concat([]string{m.Database.records(), top.SecretKey(), top.SigningKey()}, slices.Sorted(maps.Keys(m.Files))) {
		if found[name] == "" {
			return fmt.Errorf("%q is missing from it", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if found[name] != m.Files[name] {
			return fmt.Errorf("%q does not match the manifest", name)
		}
	}
	return nil
}

// packer writes a gzipped tar file whose last entry is the manifest, inside age if it is encrypted.
type packer struct {
	file     *os.File
	sealed   io.WriteCloser
	zipped   *gzip.Writer
	archive  *tar.Writer
	manifest Manifest
}

func newPacker(path string, manifest Manifest, recipients []age.Recipient) (*packer, error) {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	sealed := io.WriteCloser(unsealed{file})
	if len(recipients) > 0 {
		if sealed, err = age.Encrypt(file, recipients...); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	zipped := gzip.NewWriter(sealed)
	manifest.Files = map[string]domain.Digest{}
	return &packer{file, sealed, zipped, tar.NewWriter(zipped), manifest}, nil
}

// unsealed takes the place of the encrypting writer. Like that writer, it leaves its file open when it is closed.
type unsealed struct{ io.Writer }

func (unsealed) Close() error { return nil }

// add passes over a file that is not there, since the server may have removed it a moment ago.
func (p *packer) add(name, path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if info, err = file.Stat(); err != nil {
		return err
	}
	if err := p.archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	p.manifest.Files[name], err = copyHashed(p.archive, io.LimitReader(file, info.Size()))
	return err
}

// addFolder adds a folder of the data folder, with all below it.
func (p *packer) addFolder(dir, name string) error {
	return fs.WalkDir(os.DirFS(dir), name, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.IsDir():
			return err
		case !allowedName(name):
			return errors.New("cannot back up a file with the name " + name)
		default:
			return p.add(name, filepath.Join(dir, name))
		}
	})
}

func (p *packer) finish() error {
	text, err := json.MarshalIndent(p.manifest, "", "  ")
	if err == nil {
		err = p.archive.WriteHeader(&tar.Header{Name: manifestName, Size: int64(len(text)), Mode: 0o600, ModTime: p.manifest.TakenAt})
	}
	if err == nil {
		_, err = p.archive.Write(text)
	}
	return errors.Join(err, p.archive.Close(), p.zipped.Close(), p.sealed.Close(), p.file.Sync(), p.file.Close())
}

func copyHashed(to io.Writer, from io.Reader) (domain.Digest, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, hash), from)
	return domain.Digest(hex.EncodeToString(hash.Sum(nil))), err
}

// maxManifestBytes is room for about two million files.
const maxManifestBytes = 256 << 20

// ageHeader begins every encrypted backup.
const ageHeader = "age-encryption.org/"

// Unlock returns the keys of an encrypted backup. It is not called for any other.
type Unlock func() ([]age.Identity, error)

// unpack puts an archive's files into an empty folder, and checks them.
func unpack(path, into string, unlock Unlock) (Manifest, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return Manifest{}, err
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewReader(file)
	content := io.Reader(buffered)
	if start, _ := buffered.Peek(len(ageHeader)); string(start) == ageHeader {
		identities, err := unlock()
		if err != nil {
			return Manifest{}, err
		}
		if content, err = age.Decrypt(buffered, identities...); err != nil {
			return Manifest{}, fmt.Errorf("%s cannot be opened with this passphrase or key: %w", path, err)
		}
	}
	manifest, err := extract(content, into)
	if _, ofDisk := errors.AsType[*fs.PathError](err); err != nil && !ofDisk {
		err = fmt.Errorf("%s is not a whole Countersign backup: %w", path, err)
	}
	return manifest, err
}

func extract(file io.Reader, into string) (manifest Manifest, err error) {
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return manifest, err
	}
	archive, found := tar.NewReader(zipped), map[string]domain.Digest{}
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// Gzip's own checksum comes last, and covers the manifest.
			if _, err := io.Copy(io.Discard, io.LimitReader(zipped, 1<<20)); err != nil {
				return manifest, err
			}
			return manifest, manifest.check(found)
		case err != nil:
		case header.Name == manifestName:
			err = json.NewDecoder(io.LimitReader(archive, maxManifestBytes)).Decode(&manifest)
		case header.Typeflag != tar.TypeReg || !allowedName(header.Name) || found[header.Name] != "":
			err = fmt.Errorf("no backup holds such an entry as %q", domain.Excerpt(header.Name, 200))
		default:
			found[header.Name], err = extractFile(archive, header, into)
		}
		if err != nil {
			return manifest, err
		}
	}
}

func extractFile(content io.Reader, header *tar.Header, into string) (domain.Digest, error) {
	root, err := os.OpenRoot(into)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(header.Name), 0o700); err != nil {
		return "", err
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	hash, err := copyHashed(file, content)
	return hash, errors.Join(err, file.Sync(), file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}
