package evidence

import (
	"archive/zip"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/sheet"
)

// AuditFormat names the version of an audit archive's layout.
const AuditFormat = "countersign-audit/1"

// MaxArchiveRows is the most rows in an audit archive, which are sorted and checked in memory.
const MaxArchiveRows = 200_000

// AuditManifest says what an audit archive answers and which files it has, under the server's signature.
type AuditManifest struct {
	Format     string            `json:"format"`
	Tenant     domain.Tenant     `json:"tenant"`
	ExportedAt time.Time         `json:"exported_at"`
	ExportedBy domain.Actor      `json:"exported_by"`
	Filter     domain.AuditQuery `json:"filter"`
	// Trail is nil in an owner's archive, which has only their own runs and changes, and so no whole chain.
	Trail *domain.TrailHead `json:"trail,omitempty"`
	// Files has the hash of every other file, by its path.
	Files     map[string]domain.Digest `json:"files,omitempty"`
	PublicKey domain.PublicKey         `json:"public_key"`
	Signature string                   `json:"signature,omitempty"`
}

// Covers reports whether a row belongs in the archive. What happens while that is being written does not.
func (m AuditManifest) Covers(row domain.AuditRow) bool {
	return m.Filter.Matches(row) && !row.At.After(m.ExportedAt)
}

// The files of an archive.
const (
	manifestFile = "manifest.json"
	rowsFile     = "rows.jsonl"
	sheetFile    = "rows.csv"
	trailFile    = "changes.jsonl"
)

func bundleFile(run domain.RunID) string { return "runs/" + string(run) + ".json" }

// Archive writes the result of an audit as a ZIP file. Call NewArchive, then AddTrail once and AddRun for each run, and then
// Close. It derives the rows from the same ledgers and changes that it packs, so they agree even if the database changes
// meanwhile, and it signs only hashes of what it wrote.
type Archive struct {
	zip      *zip.Writer
	key      ed25519.PrivateKey
	manifest AuditManifest
	rows     []domain.AuditRow
}

// NewArchive starts an archive. The caller fills in whose audit it is, its filter and its time. The archive fills in the
// manifest's format, key, files and signature.
func NewArchive(out io.Writer, key ed25519.PrivateKey, manifest AuditManifest) *Archive {
	manifest.Format, manifest.PublicKey, manifest.Files = AuditFormat, PublicKey(key), map[string]domain.Digest{}
	return &Archive{zip: zip.NewWriter(out), key: key, manifest: manifest}
}

// AddTrail adds the changes, in the order of their chain. Call it once.
func (a *Archive) AddTrail(entries iter.Seq2[domain.TrailEntry, error]) error {
	return a.add(trailFile, func(out io.Writer) error {
		for entry, err := range entries {
			if err != nil {
				return err
			}
			if err := json.NewEncoder(out).Encode(entry.Change); err != nil {
				return err
			}
			if row := entry.Row(); a.manifest.Covers(row) {
				a.rows = append(a.rows, row)
			}
		}
		return nil
	})
}

// AddRun adds a run's bundle.
func (a *Archive) AddRun(bundle domain.Evidence, ownerID domain.PersonID, owner string) error {
	found, _ := report(bundle) // A ledger that breaks the rules is still packed, so that verifying it shows the fault.
	for _, row := range decisions(a.manifest, bundle, found) {
		row.OwnerID, row.Owner = ownerID, owner
		a.rows = append(a.rows, row)
	}
	return a.add(bundleFile(bundle.RunID), func(out io.Writer) error { return json.NewEncoder(out).Encode(bundle) })
}

// Close adds the rows and the signed manifest.
func (a *Archive) Close() (err error) {
	slices.SortFunc(a.rows, inAuditOrder)
	if err := a.add(rowsFile, a.writeRows); err != nil {
		return err
	}
	if err := a.add(sheetFile, a.writeSheet); err != nil {
		return err
	}
	if a.manifest.Signature, err = signature(a.key, a.manifest); err != nil {
		return err
	}
	if err := a.add(manifestFile, func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(a.manifest)
	}); err != nil {
		return err
	}
	return a.zip.Close()
}

func inAuditOrder(a, b domain.AuditRow) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.RunID, b.RunID), cmp.Compare(a.Seq, b.Seq))
}

func (a *Archive) writeRows(out io.Writer) error {
	for _, row := range a.rows {
		if err := json.NewEncoder(out).Encode(row); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) writeSheet(out io.Writer) error {
	rows := sheet.NewWriter(out)
	if err := rows.Write(display.AuditColumns); err != nil {
		return err
	}
	for _, row := range a.rows {
		if err := rows.Write(display.AuditCells(row, time.UTC)); err != nil {
			return err
		}
	}
	return rows.Flush()
}

func (a *Archive) add(name string, write func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.manifest.ExportedAt}
	header.SetMode(0o600)
	file, err := a.zip.CreateHeader(header)
	if err != nil {
		return err
	}
	hash := sha256.New()
	err = write(io.MultiWriter(file, hash))
	a.manifest.Files[name] = domain.Digest(hex.EncodeToString(hash.Sum(nil)))
	return err
}

// decisions returns the audit rows of one ledger. It takes the owner from the event that started the run, which names none
// for a child.
func decisions(manifest AuditManifest, bundle domain.Evidence, found Report) (rows []domain.AuditRow) {
	actions := map[domain.ProposalID]Action{}
	for _, action := range found.Actions {
		actions[action.ProposalID] = *action
	}
	withdrawn := map[domain.ProposalID]bool{}
	for _, event := range slices.Backward(bundle.Events) {
		if event.Withdraws() {
			withdrawn[event.Data.ProposalID] = true
		}
		if row, is := event.Decision(); is && manifest.Covers(row) {
			action, starter := actions[row.ProposalID], bundle.Events[0].Actor
			row.Describe(action.Terms)
			row.Outcome, row.Withdrawn = action.Status, row.Kind == domain.AuditApproval && withdrawn[row.ProposalID]
			row.OwnerID, row.Owner = starter.PersonID, starter.Name
			rows = append(rows, row)
		}
	}
	return rows
}
