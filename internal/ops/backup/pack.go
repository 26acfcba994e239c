package backup

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/countersign/countersign/domain"
)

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

// unsealed stands in for encryption, and leaves its file open as that does.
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
		case !belongs(name):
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
