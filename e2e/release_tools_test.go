package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// toolScene is the part of a scene that v0.1.0 lacks: a run's files, a scheduled mail, a held form, a login, a grant for money and a connected app.
type toolScene struct {
	// Site is the address of the form. It is part of what was approved, so the test must listen there again.
	Site string `json:"site"`
	// Refresh is the form with which the app renews its token, which is good only under the public URL of its consent.
	PublicURL string     `json:"public_url"`
	Refresh   url.Values `json:"refresh"`
}

const (
	tipTool       = "  - {name: tip, class: financial, amount: cents, executor: caller, schema: {type: object, properties: {cents: {type: integer}}}}\n"
	sceneTable    = "Item,Amount\r\nPrinting,180\r\n"
	scenePassword = "seven ladders"
)

func tip(cents int) domain.CallRequest { return use("tip", map[string]int{"cents": cents}) }

// serveSignIn serves a form at an address, and passes on what is posted to it.
func (s *site) serveSignIn(address string) (posted <-chan url.Values, stop func()) {
	var listener net.Listener
	require.Eventually(s.t, func() bool { // Another test may have the port for a moment.
		listener, _ = new(net.ListenConfig).Listen(s.t.Context(), "tcp", address)
		return listener != nil
	}, patience, 100*time.Millisecond)
	posts := make(chan url.Values, 10)
	server := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: patience, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.Method == http.MethodPost && r.ParseForm() == nil {
			posts <- r.PostForm
			_, _ = fmt.Fprint(w, "<p>Welcome.</p>")
			return
		}
		_, _ = fmt.Fprint(w, `<form method=post><label>Name <input name=name></label><label>Password <input name=password type=password></label><button>Enter</button></form>`)
	})}}
	server.Start()
	return posts, server.Close
}

func (s stage) playTools(played *scene) {
	t, ctx := s.t, s.t.Context()
	app := s.user().NewApp("Notes", "https://app.example.org/return")
	played.Tools = &toolScene{Site: storetest.FreeAddress(t), PublicURL: s.url, Refresh: app.Refreshing(app.Connect(string(domain.ToolMailSearch)).Refresh)}

	grant := grantFor("tip", "true")
	grant.MaxAmount, grant.MaxTotal = 500, 700
	must(s.api.CreateGrant(ctx, grant))(t)
	tipped := s.submit(s.external(), tip(400))
	must(s.api.ClaimProposal(ctx, tipped.ProposalID))(t)
	must(s.api.ReportProposal(ctx, tipped.ProposalID, domain.ReportRequest{Outcome: domain.ProposalExecuted}))(t)
	s.closed(must(s.api.FinishRun(ctx, tipped.RunID, domain.FinishRequest{}))(t))

	// An unknown outcome counts towards a hold until the next known one.
	unanswered := s.external()
	lost := s.propose(unanswered, domain.Mail{To: []string{"bo@example.org"}, Subject: "Lost", Body: "Hello."})
	s.gmail.ScriptSends(fakegmail.Drop())
	s.approve(lost)
	s.outcome(lost, domain.ProposalUnknown)
	must(s.api.SettleProposal(ctx, lost.ID, domain.SettleRequest{Outcome: domain.ProposalFailed}))(t)
	must(s.api.CancelRun(ctx, unanswered.ID))(t)
	s.closed(unanswered)

	later, mail := s.brief("Schedule", domain.DriverExternal), usertest.Note("Scheduled")
	s.submit(later, use(domain.ToolFileWrite, fields{"name": "totals.txt", "text": sceneTable}))
	mail.Attachments, mail.SendAt = []string{"totals.txt"}, time.Now().Add(time.Duration(sceneLife)-time.Minute).Format(time.RFC3339)
	s.approve(s.propose(later, mail))
	s.live(later, domain.WaitScheduled)

	played.Runs[scheduledRun], played.Runs[formRun] = later.ID, s.playForm(played.Tools.Site)
}

func (s stage) playForm(address string) domain.RunID {
	t := s.t
	chromium(t)
	_, stop := s.serveSignIn(address)
	defer stop()
	must(s.api.SaveLogin(t.Context(), domain.LoginRequest{Site: "http://" + address, Username: "ada", Password: scenePassword}))(t)
	run := s.brief("Sign in", domain.DriverExternal)
	visit := s.proposal(s.submit(run, use(domain.ToolBrowserOpen, fields{"url": "http://" + address})).ProposalID)
	s.approve(visit)
	shown := s.outcome(visit, domain.ProposalExecuted).Receipt.Result
	for _, step := range [][2]string{{"login", `textbox "Name`}, {"login", `textbox "Password`}, {"click", `button "Enter`}} {
		var page struct{ Text string }
		require.NoError(t, json.Unmarshal(shown, &page))
		ref := regexp.MustCompile(`\[(e\d+) ` + step[1]).FindStringSubmatch(page.Text)
		require.NotNil(t, ref, page.Text)
		shown = s.submit(run, use(domain.ToolBrowserAct, fields{"action": step[0], "ref": ref[1]})).Result
	}
	s.live(run, domain.WaitApproval)
	return run.ID
}

func (h heir) checkApp() {
	if h.Tools != nil {
		h.args = append(h.args, "--public-url", h.Tools.PublicURL)
		h.crash()
		assert.NotEmpty(h.t, usertest.App{User: h.user()}.Exchange(h.Tools.Refresh).Access)
	}
}

// finishTools returns the subjects of the mail that it has sent.
func (h heir) finishTools() []string {
	if h.Tools == nil {
		return nil
	}
	t, ctx := h.t, h.t.Context()
	assert.False(t, h.submit(h.external(), tip(400)).Claimable, "the grant remembers what it has paid")
	assert.True(t, h.submit(h.external(), tip(300)).Claimable)

	chromium(t)
	posts, stop := h.serveSignIn(h.Tools.Site)
	defer stop()
	h.approveNext(h.run(formRun))
	require.Len(t, posts, 1)
	assert.Equal(t, url.Values{"name": {"ada"}, "password": {scenePassword}}, <-posts)

	// The mail's time is minutes away, so the owner takes it off.
	scheduled := must(h.api.ListProposals(ctx, domain.ProposalFilter{RunID: h.Runs[scheduledRun], Status: domain.ProposalApproved}).All())(t)
	require.Len(t, scheduled, 1)
	must(h.api.EditProposal(ctx, scheduled[0].ID, domain.EditRequest{Arguments: domain.ArgumentsWithoutTime(scheduled[0].Arguments)}))(t)
	h.approveNext(h.run(scheduledRun))
	sent := h.gmail.Accepted()
	assert.Equal(t, sceneTable, string(decode(t, sent[len(sent)-1].Raw).attachments["totals.txt"]))

	for _, part := range []role{formRun, scheduledRun} {
		h.await(h.run(part), domain.RunWaiting, domain.WaitCaller)
		must(h.api.FinishRun(ctx, h.Runs[part], domain.FinishRequest{}))(t)
	}
	return []string{"Scheduled"}
}
