package evidence

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/gowebpki/jcs"

	"github.com/countersign/countersign/domain"
)

// ArchiveReport is what a whole archive proves.
type ArchiveReport struct {
	// The manifest is without its files and signature.
	domain.AuditManifest
	Runs      int `json:"runs"`
	Decisions int `json:"decisions"`
	Changes   int `json:"changes"`
}

// VerifyArchive checks that an archive has just the files that its manifest signs for, that each bundle and
// the chain of changes is whole, and that the rows are what those say. With a pinned key, it must be signed by that key.
func VerifyArchive(ctx context.Context, path string, pinned domain.PublicKey) (found ArchiveReport, err error) {
	err = withFiles(path, func(files fs.FS) error {
		manifest, err := readManifest(files, pinned)
		if err != nil {
			return err
		}
		checker := archiveChecker{files, manifest, proven{}}
		if err := fs.WalkDir(files, ".", checker.requireListed); err != nil {
			return err
		}
		found, err = checker.check(ctx)
		return err
	})
	return found, err
}

func readManifest(files fs.FS, pinned domain.PublicKey) (manifest domain.AuditManifest, err error) {
	document, err := readFile(files, manifestFile)
	if err != nil {
		return manifest, err
	}
	var whole object
	canonical, err := jcs.Transform(document)
	if err := cmp.Or(err, errors.Join(json.Unmarshal(canonical, &manifest), json.Unmarshal(canonical, &whole))); err != nil {
		return manifest, fmt.Errorf("%s is not a manifest: %w", manifestFile, err)
	}
	if manifest.Format != domain.AuditFormat {
		return manifest, fmt.Errorf("the archive's format is %q; this version reads %q", domain.Excerpt(manifest.Format, 60), domain.AuditFormat)
	}
	return manifest, verifySignature("manifest", whole, manifest.PublicKey, manifest.Signature, pinned)
}

type archiveChecker struct {
	files    fs.FS
	manifest domain.AuditManifest
	proven   proven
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
		if err := cmp.Or(context.Cause(ctx), c.checkBundle(name)); err != nil {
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
	found, err := report(bundle)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, row := range decisions(c.manifest, bundle, found) {
		c.proven.add(row)
	}
	return nil
}
