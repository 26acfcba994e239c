package evidence

import (
	"archive/zip"
	"context"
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

	"github.com/gowebpki/jcs"

	"github.com/countersign/countersign/domain"
)

// ArchiveReport is what an archive proves once it has been verified.
type ArchiveReport struct {
	// The manifest is without its files and signature.
	AuditManifest
	Runs      int `json:"runs"`
	Decisions int `json:"decisions"`
	Changes   int `json:"changes"`
}

// VerifyArchive checks that an archive has just the files that its manifest signs for, that each bundle and
// the chain of changes is whole, and that the rows are what those say. With a pinned key, it must be signed by that key.
// Each bundle is held to the pins.
func VerifyArchive(ctx context.Context, path string, pinned domain.PublicKey, pins ...Pin) (found ArchiveReport, err error) {
	err = withFiles(path, func(files fs.FS) error {
		manifest, err := readManifest(files, pinned)
		if err != nil {
			return err
		}
		checker := archiveChecker{files, manifest, proven{}, pins}
		if err := fs.WalkDir(files, ".", checker.requireListed); err != nil {
			return err
		}
		found, err = checker.check(ctx)
		return err
	})
	return found, err
}

func readManifest(files fs.FS, pinned domain.PublicKey) (manifest AuditManifest, err error) {
	document, err := readFile(files, manifestFile)
	if err != nil {
		return manifest, err
	}
	var whole object
	canonical, err := jcs.Transform(document)
	if err == nil {
		err = errors.Join(json.Unmarshal(canonical, &manifest), json.Unmarshal(canonical, &whole))
	}
	if err != nil {
		return manifest, fmt.Errorf("%s is not a manifest: %w", manifestFile, err)
	}
	if manifest.Format != AuditFormat {
		return manifest, fmt.Errorf("the archive's format is %q; this version reads %q", domain.Excerpt(manifest.Format, 60), AuditFormat)
	}
	return manifest, verifySignature("manifest", whole, manifest.PublicKey, manifest.Signature, pinned)
}

type archiveChecker struct {
	files    fs.FS
	manifest AuditManifest
	proven   proven
	pins     []Pin
}

func (c archiveChecker) requireListed(name string, entry fs.DirEntry, err error) error {
	if err == nil && !entry.IsDir() && name != manifestFile && c.manifest.Files[name] == "" {
		return fmt.Errorf("%s has been added: the manifest does not list it", name)
	}
	return err
}

func (c archiveChecker) read(name string) ([]byte, error) {
	content, err := readFile(c.files, name)
	if err == nil && domain.DigestOf(content) != c.manifest.Files[name] {
		return nil, fmt.Errorf("%s has been altered or swapped: it does not match its hash in the manifest", name)
	}
	return content, err
}

func (c archiveChecker) check(ctx context.Context) (ArchiveReport, error) {
	found := ArchiveReport{AuditManifest: c.manifest}
	found.Files, found.Signature = nil, ""
	trail, err := c.read(trailFile)
	if err != nil {
		return found, err
	}
	if err := c.proven.addTrail(c.manifest, trail); err != nil {
		return found, fmt.Errorf("the chain of changes is broken: %w", err)
	}
	found.Changes = len(c.proven)
	for _, name := range slices.Sorted(maps.Keys(c.manifest.Files)) {
		if name == trailFile || name == rowsFile || name == sheetFile {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return found, err
		}
		if err := c.checkBundle(name); err != nil {
			return found, err
		}
		found.Runs++
	}
	found.Decisions = len(c.proven) - found.Changes
	if _, err := c.read(sheetFile); err != nil {
		return found, err
	}
	rows, err := c.read(rowsFile)
	if err != nil {
		return found, err
	}
	return found, c.proven.match(rows)
}

func (c archiveChecker) checkBundle(name string) error {
	document, err := c.read(name)
	if err != nil {
		return err
	}
	bundle, err := open(document, c.manifest.PublicKey)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if name != bundleFile(bundle.RunID) {
		return fmt.Errorf("%s is the bundle of another run, %s", name, bundle.RunID)
	}
	found, err := report(bundle, c.pins...)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, row := range decisions(c.manifest, bundle, found) {
		c.proven.add(row)
	}
	return nil
}

// MaxFileBytes is the size of a bundle, or of a file in an archive, that can be verified. Each is checked in memory.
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

// withFiles opens an archive, as a ZIP file or an unpacked folder, and passes its files to use.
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
