package evidence

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// MaxFileBytes bounds a bundle, and each file of an archive, since they are checked in memory.
const MaxFileBytes = 512 << 20

// ErrNotZIP is the error for an archive that cannot even be opened.
var ErrNotZIP = errors.New("it is not a whole ZIP file, and may have been cut off")

// IsArchive reports whether a path is a folder or starts as a ZIP file does. It reads nothing from a pipe.
func IsArchive(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir()
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 2)
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == "PK"
}

// withFiles opens an archive, packed or unpacked.
func withFiles(path string, use func(fs.FS) error) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.IsDir() {
		return use(os.DirFS(path))
	}
	packed, err := zip.OpenReader(path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotZIP, err)
	}
	defer func() { _ = packed.Close() }()
	// Another program might unpack such an entry over the file that was checked.
	seen := map[string]bool{}
	for _, file := range packed.File {
		name := strings.TrimSuffix(file.Name, "/")
		if !fs.ValidPath(name) || strings.Contains(name, `\`) || seen[name] || file.Mode().IsDir() && file.UncompressedSize64 > 0 {
			return fmt.Errorf("%q has been added: it is there twice, or is no plain path", file.Name)
		}
		seen[name] = true
	}
	return use(packed)
}

func readFile(files fs.FS, name string) ([]byte, error) {
	switch info, err := fs.Lstat(files, name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing", name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", name)
	case info.Size() > MaxFileBytes || info.Size() < 0:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, MaxFileBytes>>20)
	}
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	return content, nil
}
