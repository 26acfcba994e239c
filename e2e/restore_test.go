package e2e

import (
	"bytes"
	"context"
	"net/http"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// operate runs a command on the site's folder and database, with Postgres's programs at hand.
func (s *site) operate(args ...string) *process {
	s.t.Helper()
	return launch(s.t, slices.Concat(s.env, []string{"PATH=" + os.Getenv("PATH"), "COUNTERSIGN_DATA_DIR=" + s.dir}), args...)
}

// passphrase is the flag for the one with which every test's backup is encrypted.
func passphrase(t testing.TB) string {
	return "--passphrase-file=" + tempFile(t, "passphrase", []byte("correct horse battery\n"))
}

func (s *site) backUp() string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "my backup.tgz")
	assert.Contains(s.t, s.operate("backup", file, passphrase(s.t)).ends(0), "It is encrypted")
	return file
}

func (s *site) subjectsSent() (subjects []string) {
	for _, raw := range s.sent() {
		subjects = append(subjects, must(mail.ReadMessage(bytes.NewReader(raw)))(s.t).Header.Get("Subject"))
	}
	return subjects
}

func (s *site) resume(run domain.RunID) {
	must(s.api.ResumeRun(s.t.Context(), run, domain.ResumeRequest{}))(s.t)
}

// kept returns a proposal whose approval waits for its run to be resumed.
func (s *site) kept(subject string) domain.Proposal {
	proposal := s.propose(s.external(), note(subject))
	must(s.api.PauseRun(s.t.Context(), proposal.RunID))(s.t)
	s.approve(proposal)
	return proposal
}

func TestRestoreSendsNothingTwiceAndNothingThatWasStopped(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true, config: shopTools(t)}), t.Context()
		run := s.external()
		sent, rejected := s.propose(run, note("Sent")), s.propose(run, note("Rejected"))
		resumed, cancelled, refund := s.kept("Resumed"), s.kept("Cancelled"), s.approved("refund", "A1")
		broke := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 1}})
		s.propose(broke, note("Out of budget"))
		require.Equal(t, domain.CodeBudgetExhausted, refusal(s.api.SubmitCall(ctx, broke.ID, use(domain.ToolMailSend, note("More")))))
		lost := s.propose(s.external(), domain.Mail{To: []string{"bo@example.org"}, Subject: "Lost", Body: "Hello."})
		s.gmail.ScriptSends(fakegmail.Drop())
		s.approve(lost)
		s.outcome(lost, domain.ProposalUnknown)
		flying, gate := s.propose(s.external(), note("Flying")), s.gmail.HoldSendReply()
		s.approve(flying)
		reach(t, gate.Reached)
		grant, bot := must(s.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, toAda)))(t), must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t)
		browser := s.session(s.token)

		file := s.backUp()
		assert.Equal(t, os.FileMode(0o600), must(os.Stat(file))(t).Mode())
		assert.Contains(t, s.operate("backup", file, passphrase(t)).ends(1), "exists")
		assert.Contains(t, s.operate("backup", file+".2").ends(1), "--passphrase-file or --recipient")
		assert.Contains(t, s.operate("restore", file, "--replace").ends(1), "stop every server")

		gate.Release()
		s.approve(sent)
		s.resume(resumed.RunID)
		for _, proposal := range []domain.Proposal{flying, sent, resumed} {
			s.outcome(proposal, domain.ProposalExecuted)
		}
		must(s.api.RejectProposal(ctx, rejected.ID, domain.RejectRequest{}))(t)
		must(s.api.CancelRun(ctx, cancelled.RunID))(t)
		s.closed(domain.Run{ID: cancelled.RunID})
		for range 12 { // This takes the workflow far ahead of the backup.
			s.submit(run, use(domain.ToolMailSearch, fields{"query": "invoice"}))
		}
		later, once := s.external(), use(domain.ToolMailSend, note("Keyed"))
		once.Key = "once"
		s.outcome(s.proposal(s.submit(later, once).ProposalID), domain.ProposalExecuted)
		must(s.api.RevokeGrant(ctx, grant.ID))(t)
		must(s.api.RevokeToken(ctx, bot.ID))(t)

		s.server.kill()
		assert.Contains(t, s.operate("restore", file).ends(1), "the backup is encrypted")
		assert.Contains(t, s.operate("restore", file, "--passphrase-file", tempFile(t, "wrong", []byte("guess"))).ends(1), "cannot be opened")
		assert.Contains(t, s.operate("restore", file, passphrase(t)).ends(1), "--replace")
		assert.Regexp(t, `(?s)7 runs.*7 proposals.*1 proposal.*1 grant and 1 agent token.*cannot be known`, s.operate("restore", file, "--replace", passphrase(t)).ends(0))
		s.start()
		assert.Equal(t, domain.CodeNotFound, refusal(s.api.GetRun(ctx, later.ID)))
		assert.Equal(t, http.StatusSeeOther, s.visit("GET /", nil, browser).Status)
		held := must(s.api.ListRuns(ctx, domain.RunFilter{Restored: true}).All())(t)
		assert.Len(t, held, 7)

		assert.Equal(t, domain.ReceiptReconciled, s.outcome(flying, domain.ProposalExecuted).Receipt.Source)
		for _, proposal := range []domain.Proposal{sent, resumed} {
			found := s.outcome(proposal, domain.ProposalExecuted)
			assert.Equal(t, domain.ReceiptRestored, found.Receipt.Source)
			assert.Nil(t, found.Decision)
		}
		bundle := tempFile(t, "bundle.json", must(s.api.GetEvidence(ctx, run.ID))(t))
		assert.Contains(t, s.cli("verify", bundle).ends(0), "found at its target after the records were restored")
		for _, proposal := range []domain.Proposal{rejected, cancelled} {
			s.until(proposal.RunID, func() bool { return s.proposal(proposal.ID).Doubt.Search == domain.SearchNoTrace })
		}
		for _, run := range held {
			s.resume(run.ID)
		}
		for _, proposal := range []domain.Proposal{rejected, cancelled, refund} {
			now := s.proposal(proposal.ID)
			assert.Equal(t, domain.ProposalPending, now.Status)
			assert.Contains(t, warningCodes(now), domain.WarnRestored)
			assert.Equal(t, domain.CodeRestored, refusal(s.api.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})))
		}
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ClaimProposal(ctx, refund.ID)))
		assert.Equal(t, domain.ProposalUnknown, s.proposal(lost.ID).Status)

		// Until they are reinstated, the token and the grant do nothing. Then the grant still covers no possible repeat.
		assert.Equal(t, domain.CodeUnauthenticated, refusal(client.New(s.url, bot.Secret).GetServer(ctx)))
		assert.Regexp(t, `suspended +bot`, s.cli("token", "list").ends(0))
		assert.Empty(t, s.offer(s.external(), note("Suspended")).GrantID)
		browser = s.session(s.token)
		assert.Contains(t, s.visit("GET /settings/tokens", nil, browser).Body, string(bot.ID)+"/reinstate")
		assert.Contains(t, s.visit("GET /grants/"+string(grant.ID), nil, browser).Body, string(grant.ID)+"/reinstate")
		s.cli("token", "reinstate", string(bot.ID)).ends(0)
		must(client.New(s.url, bot.Secret).GetServer(ctx))(t)
		s.cli("grant", "reinstate", string(grant.ID)).ends(0)
		for _, repeat := range []domain.Proposal{s.offer(run, note("Drafted again")), s.proposal(s.submit(s.external(), once).ProposalID)} {
			assert.Equal(t, domain.ProposalPending, repeat.Status)
			assert.Equal(t, []domain.WarningCode{domain.WarnRestored}, warningCodes(repeat))
			assert.Equal(t, domain.CodeRestored, refusal(s.api.ApproveProposal(ctx, repeat.ID, domain.ApproveRequest{Digest: repeat.Digest})))
		}
		s.outcome(s.offer(s.external(), note("Covered")), domain.ProposalExecuted)
		assert.ElementsMatch(t, []string{"Flying", "Sent", "Resumed", "Keyed", "Covered"}, s.subjectsSent())

		// Once told, the owner can still say yes.
		assert.Contains(t, s.cli("approve", string(cancelled.ID), "--yes").ends(1), "--despite-restore")
		assert.Contains(t, s.cli("approve", string(cancelled.ID)).enter("y").ends(0), "may already have been carried out")
		assert.Contains(t, s.visit("GET /proposals/"+string(rejected.ID), nil, browser).Body, `name="despite_restore"`)
		approve, form := "POST /proposals/"+string(rejected.ID)+"/approve", url.Values{"digest": {string(rejected.Digest)}}
		assert.Equal(t, http.StatusConflict, s.visit(approve, form, browser).Status)
		form.Set("despite_restore", "on")
		assert.Equal(t, http.StatusSeeOther, s.visit(approve, form, browser).Status)
		s.outcome(cancelled, domain.ProposalExecuted)
		s.outcome(rejected, domain.ProposalExecuted)
		assert.Len(t, s.sent(), 7)
		for _, run := range held {
			s.verified(run)
		}
	})
}

func TestRestoreToANewPlacePausesChildrenAndTrials(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		trialBegan, restored := make(chan struct{}), make(chan struct{})
		began := sync.OnceFunc(func() { close(trialBegan) })
		script := func(ctx context.Context, request fakemodel.Request) fakemodel.Reply {
			if partOf(request) == "writer" {
				return fakemodel.Turns(sends(note("From a child")), says("Drafted."))(ctx, request)
			}
			began()
			select {
			case <-restored:
			case <-ctx.Done():
			}
			return says("Done.")
		}
		old, ctx := newSite(t, setup{database: database, script: script}), t.Context()
		old.receive("question", letter("question", "Invoice", "Is it paid?"))
		root := old.external()
		call, writer := old.delegate(root, child("writer", domain.ToolMailSend))
		old.await(writer, domain.RunWaiting, domain.WaitApproval)
		must(old.api.SaveCase(ctx, domain.CaseRequest{RunID: must(old.api.CancelRun(ctx, old.external().ID))(t).ID}))(t)
		evaluation := must(old.api.StartEvaluation(ctx, trying("Be brief.")))(t)
		reach(t, trialBegan)
		key, file := must(age.GenerateHybridIdentity())(t), filepath.Join(t.TempDir(), "backup.age")
		identity := "--identity=" + tempFile(t, "key.txt", []byte(key.String()))
		old.operate("backup", file, "--recipient", key.Recipient().String()).ends(0)

		s := planSite(t, setup{database: database, script: script})
		if database == storetest.Postgres {
			assert.Contains(t, launch(t, old.env, "backup", file+".2", "--unencrypted", "--data-dir", old.dir).ends(1), "pg_dump is not on PATH")
			assert.Contains(t, launch(t, nil, "restore", file, identity, "--data-dir", s.dir).ends(1), "give --database-url")
			assert.Contains(t, old.operate("restore", file, identity, "--replace", "--data-dir", s.dir).ends(1), "process is using the database")
		}
		old.server.kill()
		close(restored)
		s.operate("restore", file, identity).ends(0)
		assert.FileExists(t, filepath.Join(s.dir, "mailbox", "inbox", "question.eml"))
		assert.Contains(t, s.operate("restore", "--in-place").ends(0), "4 runs")
		s.start()
		assert.Equal(t, domain.CodeUnauthenticated, refusal(client.New(s.url, old.token).GetServer(ctx)))

		held, inbox := must(s.api.ListRuns(ctx, domain.RunFilter{Restored: true}).All())(t), s.cli("inbox").ends(0)
		require.Len(t, held, 4)
		s.resume(root.ID)
		assert.Equal(t, domain.PauseRestored, must(s.api.GetRun(ctx, writer.ID))(t).Reason)
		for _, run := range held {
			if assert.Contains(t, inbox, "resume "+run.ID); run.ID != root.ID {
				s.cli("resume", string(run.ID)).ends(0)
			}
		}
		s.cli("approve", string(s.pending(writer)[0].ID), "--yes", "--despite-restore").ends(0)
		assert.Equal(t, domain.CallDone, s.settled(call).Status)
		assert.Len(t, s.sent(), 1)
		s.concluded(evaluation)
	})
}

func TestATeamIsKeptOutAfterARestoreUntilItIsReadmitted(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{database: storetest.SQLite}), t.Context()
	gone, sales, boss := s.join("gone", domain.RoleAdmin), s.join("sales", domain.RoleOwner), s.found("acme")
	file := s.backUp()
	must(s.api.RemovePerson(ctx, "gone"))(t)
	s.server.kill()
	assert.Contains(t, s.operate("restore", file, passphrase(t), "--replace").ends(0), "3 of the team")
	s.start()
	for _, person := range []*site{gone, sales, boss} {
		assert.Equal(t, domain.CodeUnauthenticated, refusal(person.api.GetServer(ctx)))
	}
	assert.Contains(t, s.visit("GET /team", nil, s.session(s.token)).Body, "Suspended")

	assert.Contains(t, s.operate("readmit", "gone", "nobody").ends(1), "nobody was readmitted")
	words := strings.Fields(s.operate("readmit", "boss", "--tenant", "acme").ends(0))
	must(s.as(words[len(words)-1]).api.GetServer(ctx))(t)
	s.cli("person", "replace-token", "sales", "--yes").ends(0)
	listed := s.cli("person", "list").ends(0)
	assert.Contains(t, listed, "admin, suspended")
	assert.NotContains(t, listed, "owner, suspended")
}

func TestKeysAndTheOwnersTokenAreRotated(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true}), t.Context()
		run, secretKey := s.external(), filepath.Join(s.dir, "secret.key")
		proposal, oldToken, oldSecret := s.propose(run, note("After")), s.token, must(os.ReadFile(secretKey))(t)
		bundle, first := tempFile(t, "old.json", must(s.api.GetEvidence(ctx, run.ID))(t)), string(must(s.api.GetServer(ctx))(t).PublicKey)

		s.operate("rotate", "owner-token").ends(0)
		assert.Equal(t, domain.CodeUnauthenticated, refusal(client.New(s.url, oldToken).GetServer(ctx)))
		assert.Equal(t, first+"\n", s.cli("key").ends(0))
		assert.Contains(t, s.operate("rotate", "secret-key").ends(1), "stop every server")

		s.server.kill()
		assert.Contains(t, s.operate("rotate", "secret-key").ends(0), "encrypts 1 credential")
		assert.Contains(t, s.operate("rotate", "signing-key").ends(0), first)
		s.start()
		s.approve(proposal)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.NotEqual(t, first, string(s.verified(run).PublicKey))
		assert.Regexp(t, `^\w{64}  current\n`+first+`  from .* until .*\n$`, s.cli("key", "--all").ends(0))
		s.cli("verify", bundle, "--key", first).ends(0)

		require.NoError(t, os.WriteFile(secretKey, oldSecret, 0o600))
		s.server.kill()
		assert.Contains(t, refusedStart(t, s.env, "serve", "--data-dir", s.dir), "secret.key is not the key that the records were written with")
		assert.Contains(t, s.operate("backup", filepath.Join(t.TempDir(), "backup"), passphrase(t)).ends(1), "it would lack the keys")
		assert.Contains(t, s.operate("rotate", "secret-key").ends(1), "--lost")
		assert.Contains(t, s.operate("rotate", "secret-key", "--lost").ends(0), "1 credential could not be read")
		s.start()
		assert.Equal(t, domain.ConnectionBroken, must(s.api.GetGmail(ctx))(t).Status)
	})
}
