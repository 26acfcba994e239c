package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/countersign/countersign/domain"
)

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
		case header.Typeflag != tar.TypeReg || !belongs(header.Name) || found[header.Name] != "":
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
