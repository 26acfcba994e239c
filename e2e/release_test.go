package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// heir is today's binary on a copy of what a release stored.
type heir struct {
	stage
	scene
	// frozen is the folder into which the release's archive was unpacked.
	frozen string
}

func TestReleasedRecordsOpenAndTheirRunsGoOn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		if release, freezing := compat.Freezing(); freezing {
			recordRelease(t, release, database)
		}
		compat.Each(t, func(t *testing.T, release compat.Release) {
			t.Run("folder", func(t *testing.T) {
				h := inherit(t, release, database)
				h.openFolder()
				h.requireReplies(h.file(frozenReplies), release.Declared(t))
				h.checkFinding()
				h.checkCredentials()
				h.checkTemporal()
				h.finishRuns()
				h.checkProof()
				h.checkApp()
			})
			t.Run("backup", func(t *testing.T) { inherit(t, release, database).checkBackup() })
		})
	})
}

// inherit unpacks a release's archive, and points its config at new fakes.
func inherit(t *testing.T, release compat.Release, database storetest.Database) heir {
	h := heir{stage: planStage(t, database), frozen: t.TempDir()}
	archive := must(zip.OpenReader(release.Path(string(database) + ".zip")))(t)
	defer func() { _ = archive.Close() }()
	require.NoError(t, os.CopyFS(h.frozen, archive))
	require.NoError(t, json.Unmarshal(h.file(frozenScene), &h.scene))
	moved := map[string]string{}
	for name, address := range h.Fakes {
		moved[address] = h.fakes()[name]
	}
	h.config = loopbackAddress.ReplaceAllStringFunc(string(h.file(frozenFolder+"/countersign.yaml")), func(address string) string {
		require.NotEmpty(t, moved[address], "no fake stands in for %s", address)
		return moved[address]
	})
	h.gmail.Honour(h.RefreshToken)
	h.setClock(h.StoppedAt)
	return h
}

func (h heir) file(name string) []byte { return must(os.ReadFile(filepath.Join(h.frozen, name)))(h.t) }

// setClock lets the database's clock, which alone decides expiry, run on from an earlier moment.
func (s *site) setClock(moment time.Time) {
	behind := time.Since(moment).Milliseconds()
	if s.databaseURL() == "" {
		s.env = append(s.env, fmt.Sprintf("E2E_SQLITE_CLOCK_BEHIND=%dms", behind))
		return
	}
	require.NoError(s.t, s.records().Exec(s.t.Context(), fmt.Sprintf(`CREATE SCHEMA past;
		CREATE FUNCTION past.clock_timestamp() RETURNS timestamptz LANGUAGE sql RETURN pg_catalog.clock_timestamp() - %d * interval '1 millisecond';
		DO $$ BEGIN EXECUTE format('ALTER DATABASE %%I SET search_path = public, past, pg_catalog', current_database()); END $$`, behind)))
}

func (h heir) openFolder() {
	require.NoError(h.t, os.CopyFS(h.dir, os.DirFS(filepath.Join(h.frozen, frozenFolder))))
	if address := h.databaseURL(); address != "" {
		h.postgres("pg_restore", "--single-transaction", "--no-owner", "--dbname="+address, filepath.Join(h.frozen, frozenDump))
	}
	h.start()
}

// checkFinding looks for each title, subject and answer that the release stored, and for each action that it carried out.
func (h heir) checkFinding() {
	t, ctx := h.t, h.t.Context()
	finds := func(item domain.WorkItemID, text string) {
		words, _ := domain.CutCharacters(strings.ReplaceAll(text, `"`, " "), 30)
		found := must(h.api.ListSearchResults(ctx, domain.SearchFilter{Query: strings.ToUpper(words), WorkItemID: item}).All())(t)
		assert.True(t, len(found) == 1 && len(found[0].Matches) > 0, text)
	}
	history, subjects := h.visit("GET /history", nil, h.session(h.token)).Body, 0
	for _, run := range must(h.api.ListRuns(ctx, domain.RunFilter{}).All())(t) {
		if run.Erased() {
			continue
		}
		if finds(run.WorkItemID, run.Title); run.Answer != "" {
			finds(run.WorkItemID, run.Answer)
		}
		for _, proposal := range must(h.api.ListProposals(ctx, domain.ProposalFilter{RunID: run.ID}).All())(t) {
			if subject, has := proposal.Title(); has {
				finds(run.WorkItemID, subject)
				subjects++
			}
			assert.Equal(t, !proposal.ActedAt().IsZero(), strings.Contains(history, string(proposal.ID)), "%s is %s", proposal.ID, proposal.Status)
		}
	}
	assert.Positive(t, subjects)
	for _, path := range []string{"/runs", "/audit"} {
		assert.Equal(t, http.StatusOK, h.visit("GET "+path, nil, h.session(h.token)).Status, path)
	}
}

func (h heir) checkCredentials() {
	t, ctx := h.t, h.t.Context()
	assert.Equal(t, string(h.file(frozenFolder+"/owner.token")), h.token+"\n")
	for name, token := range h.Tokens {
		assert.Empty(t, refusal(h.as(token).api.GetServer(ctx)), name)
	}
	assert.Equal(t, domain.CodeUnauthenticated, refusal(h.as(h.RevokedToken).api.GetServer(ctx)))
	assert.Equal(t, h.who(h.session(h.token)), h.who(h.Session))
	assert.NotEmpty(t, h.who(h.Session))
	assert.Equal(t, h.KeyedItem, h.keyedItem())
	assert.Len(t, h.memories("cheers"), 1)
}

// checkTemporal fails if Temporal's file was set aside, since the runs would then be in new workflows.
func (h heir) checkTemporal() {
	assert.NoFileExists(h.t, filepath.Join(h.dir, "temporal.db.old"))
	for part, execution := range h.Workflows {
		assert.Equal(h.t, execution, h.firstExecution(h.Runs[part]), part)
	}
	_, err := h.operator().CountWorkflow(h.t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "CountersignStatus = 'waiting' AND CountersignReason = 'approval'"})
	assert.NoError(h.t, err, "the old file has been given the search attributes")
	h.hook.until(func(post posted) bool { return post.id == h.Undelivered })
}

func (h heir) finishRuns() {
	t, ctx := h.t, h.t.Context()
	require.Zero(t, h.gmail.SendPosts())
	h.approveNext(h.run(approvalRun))
	require.Equal(t, 1, h.gmail.SendPosts())
	// A stored grant has the safe default, and this run had read a document.
	held := h.propose(h.run(approvalRun), note("Granted after"))
	assert.ErrorContains(t, held.Error, `the document "notes.md"`)
	h.approve(held)
	h.outcome(held, domain.ProposalExecuted)

	h.answerQuestion(h.run(questionRun), "Monday")
	h.approveNext(h.run(questionRun))
	h.approveNext(h.run(childRun))
	h.approveNext(h.run(scriptRun))
	assert.JSONEq(t, `["done", "done"]`, h.scriptResult(h.calls(h.run(scriptRun))[1]))
	h.resume(h.Runs[pausedRun])
	h.settled(h.calls(h.run(pausedRun))[0])

	agent := h.as(h.Tokens["agent"])
	refund := agent.submit(h.run(governedRun), keyed("refund", "A1"))
	assert.JSONEq(t, `{"order": "A1", "cents": 500}`, string(must(agent.api.ClaimProposal(ctx, refund.ProposalID))(t).Arguments))
	must(agent.api.ReportProposal(ctx, refund.ProposalID, domain.ReportRequest{Outcome: domain.ProposalExecuted}))(t)

	for _, part := range []role{approvalRun, scriptRun, pausedRun, governedRun} {
		h.await(h.run(part), domain.RunWaiting, domain.WaitCaller)
		must(h.api.FinishRun(ctx, h.Runs[part], domain.FinishRequest{}))(t)
	}
	subjects := append([]string{"Awaited", "Granted after", "Invoice 42 is due on Monday", "From a child", "Merged 1", "Paused"}, h.finishTools()...)
	for part := range h.Workflows {
		h.closed(h.await(h.run(part), domain.RunCompleted, ""))
	}
	assert.Equal(t, subjects, h.sentByGmail())
}

// sentByGmail returns subjects. It requires that the local mailbox has sent nothing since the recording.
func (h heir) sentByGmail() (subjects []string) {
	assert.Len(h.t, must(filepath.Glob(filepath.Join(h.dir, "mailbox", "sent", "*.eml")))(h.t), 1)
	for _, sent := range h.gmail.Accepted() {
		subjects = append(subjects, decode(h.t, sent.Raw).subject)
	}
	return subjects
}

// checkProof verifies the release's own exports, and new ones of ledgers that both binaries have written to.
func (h heir) checkProof() {
	assert.EqualValues(h.t, h.PublicKey, must(h.api.GetServer(h.t.Context()))(h.t).PublicKey)
	for part := range h.Runs {
		h.verified(h.run(part))
	}
	audit := filepath.Join(h.t.TempDir(), frozenAudit)
	h.cli("audit", "--archive", audit).ends(0)
	for _, file := range []string{audit, filepath.Join(h.frozen, frozenAudit), filepath.Join(h.frozen, frozenEvidence)} {
		launch(h.t, nil, "verify", file, "--key", h.PublicKey).ends(0)
	}
}

func (h heir) checkBackup() {
	t, run := h.t, h.run(approvalRun)
	h.operate("restore", filepath.Join(h.frozen, frozenBackup)).ends(0)
	h.start()
	for part := range h.Runs {
		h.verified(h.run(part))
	}
	h.await(run, domain.RunPaused, domain.PauseRestored)
	h.resume(run.ID)
	proposal := h.pending(run)[0]
	h.approveDespiteRestore(proposal)
	h.outcome(proposal, domain.ProposalExecuted)
	assert.Equal(t, []string{"Awaited"}, h.sentByGmail())
}

func TestRecordsOfALaterReleaseAreRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		s.server.kill()
		require.NoError(t, s.records().Exec(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)"))
		s.spawn()
		assert.Contains(t, s.server.ends(1), "a newer Countersign wrote it (schema 9999")
		for _, command := range [][]string{{"backup", "backup.tgz", "--unencrypted"}, {"restore", "--in-place"}, {"rotate", "owner-token"}, {"rotate", "secret-key"}} {
			assert.Contains(t, s.operate(command...).ends(1), "a newer Countersign wrote it", command)
		}
	})
}
