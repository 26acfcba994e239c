package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMainJobInTheBrowser(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true, unconnected: true, script: invoiceScript})
		question := s.gmail.Deliver(letter("ada", "Invoice 42", "When will the invoice be paid?"), "")
		b := s.signedIn()
		b.click("connect Gmail")
		b.click("Connect Gmail")
		b.click("Continue to Google")
		b.sees("Google has answered")
		assert.Equal(t, domain.ConnectionNone, must(s.api.GetGmail(t.Context()))(t).Status, "a GET decided something")
		b.click("Finish connecting")
		b.sees("Connected as owner@example.org")

		// A refused form keeps its text and its file, and makes nothing. A double click makes one run.
		notes := filepath.Join(t.TempDir(), "notes.md")
		require.NoError(t, os.WriteFile(notes, []byte("Invoice 42 is correct."), 0o600))
		b.keys("n")
		b.fill("instructions", "Reply to the invoice question")
		b.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{notes}))
		b.click("Options")
		b.fill("timeout", "soon")
		b.click("Start")
		b.sees(`"soon" is not a duration`)
		assert.Empty(t, must(s.api.ListWorkItems(t.Context(), domain.WorkItemFilter{}).All())(t))
		b.fill("timeout", "2d")
		b.clickTimes("Start", 2)
		run := must(s.api.GetRun(t.Context(), domain.RunID(b.id("run_"))))(t)
		assert.Len(t, must(s.api.ListRuns(t.Context(), domain.RunFilter{}).All())(t), 1)

		// From here on, the keyboard alone. The inbox follows the run without being reloaded.
		b.sees("Instructions and runs")
		b.keys("i")
		b.holds(`location.pathname === "/" && document.title.startsWith("(1) ")`)
		b.sees("When will you pay?")
		b.keys("j\rFriday\t\r")
		b.sees("Needs approval")
		b.keys("j\r")
		for _, shown := range []string{"Send this mail?", "owner@example.org", "ada@example.org", "I will pay on Friday.",
			"When will the invoice be paid?", "Ada asked for a date.", "Phone her.", "The conversation", "checks passed", "It cannot be undone.", "2 days left"} {
			b.sees(shown)
		}
		assert.NotContains(t, b.text(), "Look twice")
		assert.Regexp(t, `(?s)owner@example.org \(Gmail\).*From the message being answered`, b.read(`document.getElementById("request").textContent`))
		b.keys("a")
		assert.Len(t, s.pending(run), 1, "one key approved")
		b.keys("\r")
		b.sees("This mail was sent")
		b.click("The run")
		b.sees("Completed")
		b.sees("Outcome:")
		assert.NotContains(t, b.text(), "Cancel run")

		(&mainJob{s, run, question.ThreadID}).finish(6)
		assert.Contains(t, s.verified(run).Actions[0].Decisions[0].By.TokenName, "Chrome")
	})
}

func TestEditThenApproveInTheBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	b := s.signedIn()
	b.click("Try the sample task")
	b.sees("a script, no model")
	b.sees("AI assistant: send all billing notes")
	b.inspect("sample")
	for _, draft := range must(s.api.ListProposals(t.Context(), domain.ProposalFilter{}).All())(t) {
		if draft.Reply == nil {
			must(s.api.RejectProposal(t.Context(), draft.ID, domain.RejectRequest{}))(t)
		}
	}
	b.forceReload()
	b.click("Edit")
	b.fill("arguments.subject", "Re: Answer about invoice 1042")
	b.fill("arguments.cc", "Doe, Jo <jo@example.com>, not an address")
	b.do(chromedp.Click(chromedp.CSS("[name='arguments.attachments']")))
	b.click("Save and review")
	b.sees("Cc: ")
	assert.Equal(t, "Re: Answer about invoice 1042 true", b.read(`document.querySelector("[name='arguments.subject']").value + " " + document.querySelector("[name='arguments.attachments']").checked`))
	b.fill("arguments.cc", "Doe, Jo <jo@example.com>")
	b.clickTimes("Save and review", 2)

	b.sees("What you changed")
	assert.Equal(t, "Question", b.read(`[...document.querySelectorAll("del")].map(e => e.textContent).join()`))
	assert.Equal(t, "Doe, Jo <jo@example.com>,Answer,billing-notes.md", b.read(`[...document.querySelectorAll("ins")].map(e => e.textContent.trim()).join()`))
	assert.Empty(t, s.sent())
	b.clickTimes("Approve and send", 2)
	b.sees("This mail was saved to the local folder")
	require.Len(t, s.sent(), 1)
	got := decode(t, s.sent()[0])
	assert.Equal(t, "Re: Answer about invoice 1042", got.subject)
	assert.Contains(t, got.attachments, "billing-notes.md")
	assert.Len(t, must(s.api.ListProposals(t.Context(), domain.ProposalFilter{}).All())(t), 4, "the script's three, and one edit")

	b.click("The run")
	b.sees("Completed")
}

func TestAStalePageApprovesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run, b := s.external(), s.signedIn()
	first := s.propose(run, note("First"))

	// A page that is live withdraws its button, and keeps showing what it showed.
	b.open("/proposals/" + string(first.ID))
	b.sees("Approve and send")
	second := must(s.api.EditProposal(t.Context(), first.ID, edit(note("Second"))))(t)
	b.sees("can no longer be approved")
	assert.NotContains(t, b.text(), "Approve and send")
	assert.NotContains(t, b.text(), "Second")

	// A page that has heard nothing still has its button.
	must(chromedp.Call(b.ctx, network.SetBlockedURLs, network.SetBlockedURLsParams{URLPatterns: []*network.BlockPattern{{URLPattern: s.url + "/live", Block: true}}}))(t)
	b.click("Read the new version")
	b.sees("Second")
	third := must(s.api.EditProposal(t.Context(), second.ID, edit(note("Third"))))(t)
	b.click("Approve and send")
	b.sees("The proposal is superseded")
	assert.Equal(t, domain.ProposalPending, s.proposal(third.ID).Status)
	assert.Empty(t, s.sent())
}

func TestRunPageOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run, b := s.external(), s.signedIn()
	s.submit(run, use(domain.ToolAskOwner, domain.Ask{Question: "Which day?"}))
	s.submit(run, use(domain.ToolMailSearch, fields{"query": "lunch"}))
	b.open("/runs/" + string(run.ID))
	b.click("Searched your mail")
	b.click("Searching mail: lunch")
	b.fill("answer", "Half typed")
	s.server.kill()
	b.sees("Reconnecting")
	s.start()
	s.submit(run, use(domain.ToolMailSearch, fields{"query": "dinner"}))
	s.propose(run, note("After the crash"))

	b.sees("Searching mail: dinner")
	b.sees("After the crash")
	b.holds(`document.title.startsWith("(2) ") && !document.body.innerText.includes("Reconnecting")`)
	assert.Equal(t, "Half typed true", b.read(`document.activeElement.value + " " + document.querySelector(".step").open`))
	b.click("Pause")
	b.sees("You paused this run")
	b.click("Resume")
	b.sees("Has a question")
	b.click("Cancel run…")
	b.click("Cancel run")
	b.sees("Cancelled")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	var fetched atomic.Int32
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	t.Cleanup(trap.Close)
	markup := fmt.Sprintf(`</textarea></title>"><script>fetch('%[1]s')</script><img src="%[1]s/a" onerror="document.title='owned'">`, trap.URL)
	mail := domain.Mail{To: []string{`"boss@example.org" <ada@examp1e.org>`}, Bcc: []string{"eve@xn--pypal-4ve.com"}, Subject: markup + "\u202egpj.exe",
		Body: markup + "\nPay at p\u0430ypal.com\u200b now.", ReplyToID: "hostile", Attachments: []string{"page.html"}}
	s := newSite(t, setup{script: fakemodel.Turns(
		fakemodel.Calls(fakemodel.Use(domain.ToolMailRead, fields{"id": "hostile"}), fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: markup, Choices: []string{markup}})),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, explainedMail{mail, markup, markup})),
		fakemodel.Reply{Text: fmt.Sprintf("**Done** %s\n\n![x](%s/b) [bank](javascript:alert(1))\n\n%[1]s", markup, trap.URL)})})
	s.receive("hostile", letter("ada", markup, markup))
	item := must(s.api.CreateWorkItem(t.Context(), domain.WorkItemRequest{Title: markup, Instructions: markup,
		Documents: []domain.DocumentUpload{{Name: "page.html", Text: new(markup)}}}))(t)
	run, b := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent}), s.signedIn()
	inert := func(path string) {
		t.Helper()
		b.open(path)
		b.holds(`document.body.innerText.includes("<script>") || document.querySelector("textarea.tall").value.includes("<script>")`)
		assert.Equal(t, "0", b.read(`String(document.querySelectorAll("body :is(script, [onerror], [href^=javascript]), main img").length)`), path)
	}
	s.await(run, domain.RunWaiting, domain.WaitQuestion)
	inert("/")
	b.do(chromedp.Click(chromedp.CSS("[name=choice]")))
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	path := "/proposals/" + string(s.pending(run)[0].ID)
	inert(path + "/edit")
	inert(path)
	for _, shown := range []string{"U+202E", "U+200B", "eve@xn--pypal-4ve.com", "examp1e.org looks like example.org",
		"xn--pypal-4ve.com looks like paypal.com", "p\u0430ypal.com looks like paypal.com", "A name reads like an address, but the mail goes to ada@examp1e.org"} {
		b.sees(shown)
	}
	assert.NotContains(t, b.text()+b.read("document.title"), "\u202e")
	attachment := b.read(`document.querySelector(".files a").getAttribute("href")`)
	// A sentence typed outside a field approves nothing, though it holds the key that focuses Approve.
	for _, sentence := range []string{"a bad ", "ask Ada"} {
		b.keys(sentence)
		assert.Equal(t, "BODY", b.read("document.activeElement.tagName"), sentence)
		b.open(path)
	}
	b.keys("r")
	assert.Equal(t, "reason", b.read("document.activeElement.name"))
	b.open(path)
	b.holds(`document.getElementById("situation").ariaBusy === "false"`) // The conversation has loaded, so nothing moves under the pointer.
	b.click("Reject…")
	b.holds(`document.activeElement.name === "reason"`)
	b.keys("That is phishing.\t\r")
	b.sees("The owner rejected it: That is phishing.")
	s.await(run, domain.RunCompleted, "")
	for _, path := range []string{attachment, "/runs", "/search?q=script", "/audit", "/work-items/" + string(item.ID), "/work-items/" + string(item.ID) + "/revise", "/runs/" + string(run.ID)} {
		inert(path)
	}
	assert.Equal(t, "Done", b.read(`document.querySelector("#answer strong").textContent`))
	assert.Zero(t, fetched.Load())
}
