package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// Only make freeze keeps what is recorded. Without this test, the scene would go stale between releases.
func TestTheNextReleaseCanBeRecorded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		release := compat.Release(t.TempDir())
		recordRelease(t, release, database)
		inherit(t, release, database).checkBackup()
	})
}

// recordRelease plays the scene, and saves all that it leaves as one archive.
func recordRelease(t *testing.T, release compat.Release, database storetest.Database) {
	s, out := planStage(t, database), t.TempDir()
	save := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(out, name), content, 0o600))
	}
	played := s.play()
	played.Workflows = map[role]string{}
	for part, id := range played.Runs {
		if part != finishedRun && part != erasedRun {
			played.Workflows[part] = s.firstExecution(id)
		}
		if database == storetest.SQLite {
			release.Write(t, "histories/"+string(part)+".json", s.frozenHistory(string(id)))
		}
	}
	if database == storetest.SQLite {
		raw := must(s.history(string(played.Runs[approvalRun]), false).Marshal())(t)
		require.True(t, bytes.Contains(raw, []byte(`"ActivityType":"ToolCall"`)), "no tool step was a local activity")
		hooks := must(s.operator().ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = 'Webhook' AND ExecutionStatus = 'Running'"}))(t)
		release.Write(t, "histories/webhook.json", s.frozenHistory(hooks.GetExecutions()[0].GetExecution().GetWorkflowId()))
	}
	s.requireFullTables()
	save(frozenEvidence, must(s.api.GetEvidence(t.Context(), played.Runs[finishedRun]))(t))
	var audit bytes.Buffer
	require.NoError(t, s.api.GetAuditArchive(t.Context(), domain.AuditFilter{}, &audit))
	save(frozenAudit, audit.Bytes())
	s.operate("backup", filepath.Join(out, frozenBackup), "--unencrypted").ends(0)
	save(frozenReplies, s.replies(s.readablePaths()))

	s.server.signal(syscall.SIGTERM)
	require.Zero(t, s.server.wait())
	played.StoppedAt = time.Now().UTC()
	save(frozenScene, must(json.MarshalIndent(played, "", " "))(t)) //nolint:gosec // The fake made this token.
	s.copyRecords(out)
	requireNoLocalPath(t, os.DirFS(out))
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	require.NoError(t, packer.AddFS(os.DirFS(out)))
	require.NoError(t, packer.Close())
	release.Write(t, string(database)+".zip", archive.Bytes())
}

func (s *site) firstExecution(run domain.RunID) string {
	s.t.Helper()
	return must(s.operator().DescribeWorkflowExecution(s.t.Context(), string(run), ""))(s.t).GetWorkflowExecutionInfo().GetFirstRunId()
}

func (s *site) frozenHistory(workflow string) []byte {
	return anonymous(must(temporalproto.CustomJSONMarshalOptions{}.Marshal(s.history(workflow, false)))(s.t))
}

func (s *site) requireFullTables() {
	driver, source, listing := "pgx", s.databaseURL(), "SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'"
	if source == "" {
		driver, source, listing = "sqlite", filepath.Join(s.dir, "countersign.db"), "SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'"
	}
	db := must(sql.Open(driver, source))(s.t)
	defer func() { require.NoError(s.t, db.Close()) }()
	var tables []byte
	require.NoError(s.t, db.QueryRowContext(s.t.Context(), listing).Scan(&tables))
	for table := range bytes.FieldsSeq(tables) {
		// A row in unwiped lasts only until the erasure has replied.
		require.Eventually(s.t, func() (full bool) {
			_ = db.QueryRowContext(s.t.Context(), "SELECT EXISTS (SELECT 1 FROM "+string(table)+")").Scan(&full)
			return full || string(table) == "unwiped"
		}, patience, time.Millisecond, "the scene leaves %s empty; add to it", table)
	}
}

func (s *site) copyRecords(out string) {
	// Folding in Temporal's write-ahead log changes no content, and saves most of the size.
	require.NoError(s.t, storetest.Existing("", filepath.Join(s.dir, "temporal.db")).Exec(s.t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)"))
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "temporal.log")))
	// Temporal names an index for its file's path. One of the same length stands in for this machine's.
	engine, folder := filepath.Join(s.dir, "temporal.db"), []byte(filepath.Dir(s.dir))
	moved := bytes.ReplaceAll(must(os.ReadFile(engine))(s.t), folder, bytes.Repeat([]byte("x"), len(folder)))
	require.NoError(s.t, os.WriteFile(engine, moved, 0o600))
	require.NoError(s.t, os.CopyFS(filepath.Join(out, frozenFolder), os.DirFS(s.dir)))
	if address := s.databaseURL(); address != "" {
		s.postgres("pg_dump", "--format=custom", "--compress=0", "--dbname="+address, "--file="+filepath.Join(out, frozenDump))
	}
}

func (s *site) postgres(program string, args ...string) {
	s.t.Helper()
	output, err := exec.CommandContext(s.t.Context(), program, args...).CombinedOutput()
	require.NoError(s.t, err, string(output))
}

func requireNoLocalPath(t *testing.T, files fs.FS) {
	local := []string{filepath.Dir(t.TempDir()), filepath.Dir(binary), must(filepath.Abs(".."))(t) + "/"}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := must(fs.ReadFile(files, name))(t)
		switch filepath.Ext(name) {
		case ".zip":
			requireNoLocalPath(t, must(zip.NewReader(bytes.NewReader(content), int64(len(content))))(t))
		case ".tgz":
			content = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(content)))(t)))(t)
		}
		for _, path := range local {
			require.False(t, bytes.Contains(content, []byte(path)), "%s holds %s", name, path)
		}
		return nil
	}))
}
