package evidence_test

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// contents are the files of an archive.
type contents map[string]string

// pack makes the archive of some runs of one store.
func pack(t *testing.T, runs ...*storetest.Fixture) contents {
	f, ctx := runs[0], t.Context()
	var packed bytes.Buffer
	archive := evidence.NewArchive(&packed, serverKey, evidence.AuditManifest{ExportedAt: storetest.Must(f.Store.Now(ctx))(t),
		Trail: storetest.Must(f.Store.TrailHead(ctx, f.Caller.Owner.TenantID))(t)})
	require.NoError(t, archive.AddTrail(func(yield func(domain.TrailEntry, error) bool) {
		for _, entry := range storetest.Must(f.Store.Trail(ctx, f.Caller, domain.PageRequest{}))(t).Items {
			yield(entry, nil)
		}
	}))
	for _, run := range runs {
		require.NoError(t, archive.AddRun(sign(t, serverKey, run.Run(), run.Ledger()), run.Caller.Owner.PersonID, run.Caller.Person.Name))
	}
	require.NoError(t, archive.Close())
	files, reader := contents{}, storetest.Must(zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len())))(t)
	for _, file := range reader.File {
		files[file.Name] = string(storetest.Must(fs.ReadFile(reader, file.Name))(t))
	}
	return files
}

func (c contents) zipped(t *testing.T, again ...string) string {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for name := range c {
		again = append(again, name)
	}
	for _, name := range again {
		storetest.Must(storetest.Must(writer.Create(name))(t).Write([]byte(c[name])))(t)
	}
	require.NoError(t, writer.Close())
	path := filepath.Join(t.TempDir(), "audit.zip")
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o600))
	return path
}

func (c contents) unpacked(t *testing.T) string {
	dir, reader := t.TempDir(), storetest.Must(zip.OpenReader(c.zipped(t)))(t)
	require.NoError(t, os.CopyFS(dir, reader))
	require.NoError(t, reader.Close())
	return dir
}

// signAgain makes the manifest fit the files, as a server with faulty records would.
func (c contents) signAgain(t *testing.T, key ed25519.PrivateKey) {
	var manifest evidence.AuditManifest
	require.NoError(t, json.Unmarshal([]byte(c["manifest.json"]), &manifest))
	delete(c, "manifest.json")
	manifest.Files, manifest.PublicKey, manifest.Signature = map[string]domain.Digest{}, evidence.PublicKey(key), ""
	for name, content := range c {
		manifest.Files[name] = domain.DigestOf([]byte(content))
	}
	manifest.Signature = hex.EncodeToString(ed25519.Sign(key, storetest.Must(domain.Canonical(manifest))(t)))
	c["manifest.json"] = string(storetest.Must(json.Marshal(manifest))(t))
}

func TestArchiveVerifiesOnlyIfWhole(t *testing.T) {
	t.Parallel()
	f := sentMail(t)
	other := f.Start(f.Caller, storetest.External)
	other.Reject(other.Propose())
	first, second := "runs/"+string(f.RunID)+".json", "runs/"+string(other.RunID)+".json"
	verify := func(path string) (evidence.ArchiveReport, error) {
		require.True(t, evidence.IsArchive(path))
		return evidence.VerifyArchive(t.Context(), path, evidence.PublicKey(serverKey))
	}
	for _, path := range []string{pack(t, f, other).zipped(t), pack(t, f, other).zipped(t, "runs/"), pack(t, f, other).unpacked(t)} {
		found := storetest.Must(verify(path))(t)
		assert.Equal(t, []int{2, 2, 3}, []int{found.Runs, found.Decisions, found.Changes})
	}

	replace := func(name, old, with string) func(contents) {
		return func(c contents) { c[name] = strings.Replace(c[name], old, with, 1) }
	}
	lines := func(name string, change func([]string) []string) func(contents) {
		return func(c contents) { c[name] = strings.Join(change(slices.Collect(strings.Lines(c[name]))), "") }
	}
	swap, drop := func(c contents) { c[first], c[second] = c[second], c[first] }, func(c contents) { delete(c, first) }
	for _, tc := range []struct {
		want   string
		change func(contents)
		signer ed25519.PrivateKey
	}{
		{first + " is missing", drop, nil},
		{"manifest.json is missing", func(c contents) { delete(c, "manifest.json") }, nil},
		{"rows.csv is missing", func(c contents) { delete(c, "rows.csv") }, nil},
		{"runs/more.json has been added", func(c contents) { c["runs/more.json"] = c[first] }, nil},
		{"altered or swapped", swap, nil},
		{"rows.csv has been altered", replace("rows.csv", "rejected", "approved"), nil},
		{"the manifest was changed after it was signed", replace("manifest.json", `"filter": {}`, `"filter": {"tool": "other"}`), nil},
		{"is not a manifest", replace("manifest.json", "{", `{"filter": {},`), nil},
		{`format is "countersign-evidence/1"`, func(c contents) { c["manifest.json"] = c[first] }, nil},
		{"the manifest is signed by " + string(evidence.PublicKey(otherKey)), func(contents) {}, otherKey},
		{"the bundle is signed by", func(c contents) { c[first] = string(encode(t, sign(t, otherKey, f.Run(), f.Ledger()))) }, serverKey},
		{"is the bundle of another run", swap, serverKey},
		{"has been edited", replace(first, "It is paid", "It is due"), serverKey},
		{"row 4 is not borne out: event", drop, serverKey},
		{`its "outcome" differs`, replace("rows.jsonl", `"outcome":"executed"`, `"outcome":"failed"`), serverKey},
		{`its "recipients" differs`, replace("rows.jsonl", "ada@", "eve@"), serverKey},
		{`its "by" differs`, replace("rows.jsonl", `"token_name":"test"`, `"token_name":"other"`), serverKey},
		{"row 6 is not borne out", lines("rows.jsonl", func(rows []string) []string { return append(rows, rows[4]) }), serverKey},
		{"fits the filter, and has no row", lines("rows.jsonl", func(rows []string) []string { return rows[:4] }), serverKey},
		{"chain of changes is broken: change 2 has been edited", replace("changes.jsonl", "is admin", "is viewer"), serverKey},
		{"change 2 is missing", lines("changes.jsonl", func(rows []string) []string { return slices.Delete(rows, 1, 2) }), serverKey},
		{"it has 2 changes of 3", lines("changes.jsonl", func(rows []string) []string { return rows[:2] }), serverKey},
		{"change 3 does not follow", lines("changes.jsonl", func(rows []string) []string {
			var change domain.Change
			require.NoError(t, json.Unmarshal([]byte(rows[1]), &change))
			change.Detail = "nothing"
			change.Hash = storetest.Must(change.Digest())(t)
			return slices.Replace(rows, 1, 2, string(storetest.Must(json.Marshal(change))(t))+"\n")
		}), serverKey},
	} {
		files := pack(t, f, other)
		if tc.change(files); tc.signer != nil {
			files.signAgain(t, tc.signer)
		}
		for _, path := range []string{files.zipped(t), files.unpacked(t)} {
			_, err := verify(path)
			assert.ErrorContains(t, err, tc.want)
		}
	}
	for _, name := range []string{"rows.csv", "../rows.csv", `runs\more`} {
		_, err := verify(pack(t, f).zipped(t, name))
		assert.ErrorContains(t, err, "is there twice, or is no plain path")
	}
	cut := pack(t, f).zipped(t)
	require.NoError(t, os.Truncate(cut, 500))
	_, err := verify(cut)
	assert.ErrorIs(t, err, evidence.ErrNotZIP)
}
