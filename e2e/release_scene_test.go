package e2e

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakeoidc"
)

// sceneLife is the life of a scene's open runs. Tests set back only the database's clock, and not Temporal's.
// So it is short: from then on every timer is overdue, and the records open as they will in any later year.
const sceneLife = domain.Duration(15 * time.Minute)

// play fills every table, and leaves a run at each kind of wait.
func (s stage) play() scene {
	config := s.config
	s.config = "" // A model can be added only while the config names none.
	s.start()
	s.user().AddModel(s.model, "added")
	s.server.kill()
	s.config = config
	s.operate("restore", "--in-place").ends(0)
	s.start()
	played := scene{Fakes: s.fakes(), Runs: map[role]domain.RunID{}, KeyedItem: s.keyedItem(), PublicKey: string(must(s.api.GetServer(s.t.Context()))(s.t).PublicKey)}
	s.playPeople(&played)
	s.playEndedRuns(&played)
	played.RefreshToken = s.connect()
	s.hook.status.Store(http.StatusServiceUnavailable)
	played.Runs[approvalRun] = s.playApproval()
	played.Undelivered = s.hook.answered(http.StatusServiceUnavailable).id
	s.playOpenRuns(&played)
	s.playTools(&played)
	return played
}

func (s stage) playPeople(played *scene) {
	t, ctx := s.t, s.t.Context()
	must(s.api.AddPerson(ctx, domain.PersonRequest{Name: "abe", Email: "abe@example.org", Role: domain.RoleApprover}))(t)
	route, cookie := s.leave("", fakeoidc.Verified("1", "abe@example.org"))
	require.Equal(t, "abe", s.who(s.visit(route, nil, cookie).Cookie()))
	played.Tokens = map[string]string{"agent": s.withToken(domain.TokenAgent).token, "viewer": s.join("vi", domain.RoleViewer).token, "tenant": s.found("other").token}
	enrolled := s.user().Join("pia", domain.RoleOwner)
	enrolled.Enrol()
	require.Equal(t, domain.CodePasskeyRequired, refusal(enrolled.API.CreateSignInLink(ctx)))
	revoked := must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "revoked"}))(t)
	must(s.api.RevokeToken(ctx, revoked.ID))(t)
	played.RevokedToken, played.Session = revoked.Secret, s.session(s.token)
	s.setRules("assurance: {max_recipients: 5}")
	s.remember("Sign off with Cheers.")
	s.user().Repeat(s.task("Repeat"), domain.DriverExternal)
}

// playEndedRuns uses the local mailbox.
func (s stage) playEndedRuns(played *scene) {
	t, ctx := s.t, s.t.Context()
	s.receive("m1", letter("ada", "Invoice 42", "When will the invoice be paid?"))
	must(s.api.SaveProfile(ctx, domain.ProfileRequest{Name: "billing", Instructions: carefully}))(t)
	finished := s.begin(domain.RunRequest{WorkItemID: s.task("Reply"), Driver: domain.DriverAgent, Profile: "billing"})
	s.answerQuestion(finished, "Friday")
	s.approveNext(finished)
	s.await(finished, domain.RunCompleted, "")
	must(s.api.SaveCase(ctx, domain.CaseRequest{RunID: finished.ID}))(t)
	s.evaluate(trying("Be brief."))

	streamed := s.beginPart("Think")
	require.Eventually(t, func() bool {
		live, _ := s.api.GetLive(ctx, streamed.ID)
		return live.Text != ""
	}, patience, 50*time.Millisecond)
	close(s.thinking)
	s.await(streamed, domain.RunCompleted, "")

	erased := s.external()
	must(s.api.RejectProposal(ctx, s.propose(erased, note("Rejected")).ID, domain.RejectRequest{}))(t)
	must(s.api.CancelRun(ctx, erased.ID))(t)
	s.closed(erased)
	must(s.api.EraseRun(ctx, erased.ID, domain.EraseRequest{}))(t)
	played.Runs[finishedRun], played.Runs[erasedRun] = finished.ID, erased.ID
}

// task makes a Work Item for the model's part of this name.
func (s *site) task(part string) domain.WorkItemID {
	return must(s.api.CreateWorkItem(s.t.Context(), domain.WorkItemRequest{Title: part, Instructions: part + " about the invoice from ada@example.org.",
		Documents: []domain.DocumentUpload{{Name: "notes.md", Text: new("Invoice 42 is due on")}, scan()}}))(s.t).ID
}

func (s *site) brief(part string, driver domain.Driver) domain.Run {
	return s.begin(domain.RunRequest{WorkItemID: s.task(part), Driver: driver, Timeout: sceneLife})
}

func (s stage) playApproval() domain.RunID {
	must(s.api.CreateGrant(s.t.Context(), grantFor(domain.ToolMailSend, toAda+` && arguments.subject.startsWith("Granted")`)))(s.t)
	run := s.brief("Send", domain.DriverExternal)
	s.outcome(s.offer(run, note("Granted before")), domain.ProposalExecuted)
	s.submit(run, use(domain.ToolDocumentRead, fields{"name": "notes.md"}))
	s.submit(run, use(domain.ToolDocumentRead, fields{"name": scan().Name}))
	s.propose(run, note("Awaited"))
	s.live(run, domain.WaitApproval)
	return run.ID
}

func (s stage) playOpenRuns(played *scene) {
	asker, parent := s.brief("Ask", domain.DriverAgent), s.brief("Delegate", domain.DriverAgent)

	scripted := s.brief("Merge", domain.DriverExternal)
	s.settled(s.script(scripted, "def write(subject):\n    return mail_send(to=['ada@example.org'], subject=subject, body='Thank you.')"))
	s.script(scripted, `result = [write("Merged %d" % i)["status"] for i in range(2)]`)
	s.approveNext(scripted)
	s.until(scripted.ID, func() bool { return len(s.pending(scripted)) == 1 })

	paused := s.brief("Pause", domain.DriverExternal)
	kept := s.propose(paused, note("Paused"))
	must(s.api.PauseRun(s.t.Context(), paused.ID))(s.t)
	s.approve(kept)

	agent := s.as(played.Tokens["agent"])
	governed := agent.brief("Refund", domain.DriverExternal)
	// The scene begins with a restore, after which a call with a key needs the tick.
	s.approveDespiteRestore(s.proposal(agent.submit(governed, keyed("refund", "A1")).ProposalID))

	s.await(parent, domain.RunWaiting, domain.WaitChild)
	for part, waiting := range map[role]struct {
		run    domain.Run
		reason domain.Reason
	}{
		questionRun: {asker, domain.WaitQuestion}, parentRun: {parent, domain.WaitChild}, childRun: {s.tree(parent)[1], domain.WaitApproval},
		scriptRun: {scripted, domain.WaitApproval}, pausedRun: {paused, domain.PauseOwner}, governedRun: {governed, domain.WaitCaller},
	} {
		s.live(waiting.run, waiting.reason)
		played.Runs[part] = waiting.run.ID
	}
}

func (s *site) approveDespiteRestore(proposal domain.Proposal) {
	s.t.Helper()
	must(s.api.ApproveProposal(s.t.Context(), proposal.ID, domain.ApproveRequest{Digest: proposal.Digest, DespiteRestore: true}))(s.t)
}
