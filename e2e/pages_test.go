package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this folder")

// inspect checks the open page at a desk's width and a phone's: nothing sticks out, the navigation takes one line, every field has
// a label, and axe-core finds nothing serious. Colours do not depend on the width, so axe-core sees the phone dark and the desk light.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 1200} {
		b.do(chromedp.EmulateViewport(width, 700))
		b.holds(`document.querySelector("h1") && !document.querySelector("#situation[aria-busy=true]")`)
		assert.Empty(b.t, b.read(`[...document.querySelectorAll("header *, main *")].filter(e => e.checkVisibility() && !e.closest("table, svg") && `+
			`e.getBoundingClientRect().right > innerWidth).map(e => e.outerHTML.slice(0, 80)).join("\n")`), "%s at %d px", name, width)
		assert.True(b.t, must(evaluate[bool](b, navigationOnOneLine))(b.t), "%s at %d px: the navigation wraps", name, width)
		b.prefer(map[int64]string{360: "dark", 1200: "light"}[width])
		assert.Empty(b.t, b.seriousIssues(), "axe-core, on %s at %d px", name, width)
		if *screenshots != "" {
			b.photograph(fmt.Sprintf("%s-%d", name, width))
		}
	}
	assert.Empty(b.t, b.read(`[...document.querySelectorAll("input:not([type=hidden]), textarea, select")].filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name).join()`), name)
	assert.Empty(b.t, b.read(`[...document.querySelectorAll("[data-live] > :not([id])")].map(e => e.outerHTML).join()`), "%s: a live part needs ids", name)
}

const navigationOnOneLine = `[...document.querySelectorAll("header nav a")].filter(e => e.checkVisibility()).map(e => e.getBoundingClientRect())` +
	`.every((box, _, all) => box.top < all[0].bottom - 1)`

// prefer sets the system's colour scheme, which is light or dark.
func (b *browser) prefer(scheme string) {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))(b.t)
}

func (b *browser) photograph(name string) {
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o750))
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t)
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o600))
	}
}

// showcase plays a different part for each task, so that every kind of thing is in the inbox.
func showcase(_ context.Context, request fakemodel.Request) fakemodel.Reply {
	task := request.Messages[1].Content
	switch turn := request.Turn(); {
	case strings.Contains(task, "Book"):
		return fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "The room is free on two days next week. Which suits you?", Choices: []string{"Tuesday", "Thursday"}}))
	case strings.Contains(task, "Summarise"):
		return fakemodel.Reply{Status: http.StatusNotFound, Text: "The model does not exist."}
	case turn == 0:
		return fakemodel.Reply{Text: "I will find Ada's mail and read the notes.", Calls: []fakemodel.Call{
			fakemodel.Use(domain.ToolMailSearch, fields{"query": "invoice 1042"}), fakemodel.Use(domain.ToolDocumentRead, fields{"name": "billing-notes.md"})}}
	case turn == 1:
		draft := demo.Draft(reports(request)[0].Result.Messages[0].ID)
		draft.Bcc, draft.Attachments = []string{fakegmail.DefaultAddress}, []string{"billing-notes.md"}
		return fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, explainedMail{draft, "Ada asks why the invoice is above the quote, and the notes explain it.", "Leave her mail for you to answer."}))
	default:
		return fakemodel.Reply{Text: "I replied to **Ada** about invoice 1042.\n\n- The difference is the rush fee.\n- Your notes are attached."}
	}
}

func TestEveryPage(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{gmail: true, unconnected: true, script: showcase, config: "limits: {per_window: {tokens: 2000000}}\n" + pageTools}), t.Context()
	b := s.browse()
	visit := func(name, path string) {
		t.Helper()
		b.open(path)
		b.inspect(name)
	}
	visit("login", "/runs")
	b.fill("token", s.token+"\n")
	b.sees("No tasks yet")
	b.inspect("runs-empty")
	visit("inbox-empty", "/")
	visit("consent", "/settings/gmail")

	s.connect()
	require.NoError(t, demo.Deliver(filepath.Join(s.dir, "mailbox", "inbox")))
	s.gmail.Deliver(must(os.ReadFile(filepath.Join(s.dir, "mailbox", "inbox", "invoice-question.eml")))(t), "")
	begin := func(request domain.WorkItemRequest, driver domain.Driver) domain.Run {
		return s.begin(domain.RunRequest{WorkItemID: must(s.api.CreateWorkItem(ctx, request))(t).ID, Driver: driver})
	}
	task := func(title string) domain.WorkItemRequest {
		return domain.WorkItemRequest{Title: title, Instructions: title + ". My contact is bo@example.net."}
	}
	question := domain.WorkItemRequest{Title: "Reply to the invoice question", Documents: demo.Task().Documents,
		Instructions: "Ada has asked about invoice 1042. Find her mail, look up the answer in billing-notes.md, and reply in her thread. Sign as Sam."}
	reply := s.await(begin(question, domain.DriverAgent), domain.RunWaiting, domain.WaitApproval)
	asking := s.await(begin(task("Book a room for the review"), domain.DriverAgent), domain.RunWaiting, domain.WaitQuestion)
	failed := s.await(begin(task("Summarise the week"), domain.DriverAgent), domain.RunPaused, domain.PauseStepFailed)
	reminders := begin(task("Chase late payments"), domain.DriverExternal)
	lost := s.propose(reminders, domain.Mail{To: []string{"bo@example.net"}, Subject: "Invoice 1031 is due", Body: "A friendly reminder."})
	s.gmail.ScriptSends(fakegmail.Drop())
	s.approve(lost)
	s.outcome(lost, domain.ProposalUnknown)
	doubtful := s.propose(reminders, domain.Mail{To: []string{"bo@example.net"}, Cc: []string{"Accounts <accounts@examp1e.org>"},
		Subject: "Invoice 1031 is due", Body: "Please pay at https://p\u0430ypal.com/pay.\nSee invoice\u202efdp.exe"})
	proposal := s.pending(reply)[0]

	visit("inbox", "/")
	assert.Equal(t, "Outcome unknown,Needs approval,Needs approval,Question,Step failed", b.read(`[...document.querySelectorAll("#inbox .badge")].map(e => e.textContent).join()`))
	visit("run-draft", "/runs/"+string(reply.ID))
	visit("run-warnings", "/runs/"+string(reminders.ID))
	visit("approval", "/proposals/"+string(proposal.ID))
	visit("approval-warnings", "/proposals/"+string(doubtful.ID))
	visit("approval-unknown", "/proposals/"+string(lost.ID))
	b.click("It did not")
	b.sees("it could be done twice")
	assert.Equal(t, domain.ProposalUnknown, s.proposal(lost.ID).Status, "one click settled it")
	b.inspect("approval-settling")
	b.click("Yes, it did not happen")
	b.sees("Settled as not done")
	visit("edit", "/proposals/"+string(proposal.ID)+"/edit")
	var mail domain.Mail
	require.NoError(t, json.Unmarshal(proposal.Arguments, &mail))
	mail.Body, mail.Bcc = strings.Replace(mail.Body, "Hello", "Dear", 1), nil
	proposal = must(s.api.EditProposal(ctx, proposal.ID, edit(mail)))(t)
	s.approve(proposal)
	s.await(reply, domain.RunCompleted, "")
	visit("approval-edited", "/proposals/"+string(proposal.ID))
	b.open("/runs/" + string(reply.ID))
	b.click("Searched your mail, read 1 file")
	b.click("Reading billing-notes.md")
	b.inspect("run")
	b.click("Details")
	b.click("Model turn")
	b.click("Contract")
	b.click("Report")
	b.inspect("run-details")
	visit("run-asking", "/runs/"+string(asking.ID))
	visit("run-failed", "/runs/"+string(failed.ID))
	visit("call", "/runs/"+string(reply.ID)+"/calls/"+string(proposal.CallID))
	visit("runs", "/runs")
	visit("profile-new", "/profiles")
	b.fill("instructions", "Write briefly, and sign as Sam.")
	b.fill("steps", "200")
	b.fill("name", "billing\n")
	b.sees("Version 1, current")
	b.inspect("profile")
	visit("profile-revise", "/profiles/billing/revise")
	visit("start", "/start")
	visit("start-ready", "/start?task=merge")
	b.click("Options")
	b.click("More options")
	b.inspect("start-options")
	must(s.api.ReviseWorkItem(ctx, asking.WorkItemID, task("Book a larger room")))(t)
	visit("run-superseded", "/runs/"+string(asking.ID))
	b.click("Restart on the new instructions")
	b.sees("The instructions were changed")
	b.inspect("run-restarted")
	visit("tasks", "/runs")
	b.click("Filter")
	b.inspect("tasks-filter")
	b.fill("q", "invoice\n")
	b.sees("Subject")
	b.inspect("search")
	visit("search-empty", "/search")
	visit("revise", "/work-items/"+string(reply.WorkItemID)+"/revise")
	b.click("Options")
	b.fill("acceptance", "executed == 1")
	b.fill("title", "Reply to the billing question\n")
	b.sees("Versions")
	b.inspect("work-item")
	assert.Equal(t, "invoice", b.read(`document.querySelector("del").textContent`))
	b.click("Run again")
	b.sees("as the last run had it")
	b.inspect("run-again")
	b.click("Start")
	b.click("Details")
	b.sees("Version 2")

	shop := begin(task("Settle order A-1042"), domain.DriverExternal)
	refund := s.ask(shop, "refund", `{"order": "A-1042", "amount": 129.5, "lines": [{"item": "Rush fee", "count": 1}]}`)
	noted := s.ask(shop, "note_add", `{"folder": "orders", "text": "Refund asked for.\nThe rush fee was not agreed."}`)
	visit("inbox-tools", "/")
	visit("approval-financial", "/proposals/"+string(refund.ID))
	visit("edit-arguments", "/proposals/"+string(refund.ID)+"/edit")
	visit("approval-tool", "/proposals/"+string(noted.ID))
	visit("grants-empty", "/grants")
	visit("grant-new", "/grants/new")
	visit("allow", "/proposals/"+string(noted.ID)+"/allow")
	b.click("Preview")
	b.sees("What this grant allows")
	b.inspect("allow-preview")
	b.click("Approve and save grant")
	b.sees("Your grant is saved")
	covered := s.ask(shop, "note_add", `{"folder": "orders", "text": "Refund is waiting for approval."}`)
	s.actAsCaller(covered.ID, `{"id": "note-77"}`)
	visit("approval-granted", "/proposals/"+string(covered.ID))
	visit("grant", "/grants/"+string(covered.GrantID))
	visit("grants", "/grants")
	visit("history", "/history")
	visit("audit", "/audit")

	team := begin(task("Plan the offsite"), domain.DriverExternal)
	_, booker := s.delegate(team, child("Book a room for twelve, near the station.", domain.ToolAskOwner))
	s.await(booker, domain.RunWaiting, domain.WaitQuestion)
	broken := s.script(team, "print('Counting')\nseats = 12 // 0")
	s.ask(team, "refund", `{"order": "A-7", "amount": 40}`)
	s.script(team, `batch([(mail_send, {"to": [to], "subject": "The offsite", "body": "We meet at nine."}) for to in ["bo@example.net", "eve@example.com"]])`)
	visit("run-tree", "/runs/"+string(team.ID))
	visit("run-child", "/runs/"+string(booker.ID))
	visit("call-script", "/runs/"+string(team.ID)+"/calls/"+string(broken.ID))
	visit("review", "/runs/"+string(team.ID)+"/review")
	visit("inbox-groups", "/")

	b.open("/settings/tokens")
	b.click("New agent token…")
	b.fill("name", "Billing script\n")
	b.sees("Copy the token now")
	b.inspect("token")
	secret := b.read(`document.getElementById("secret").textContent`)
	assert.Equal(t, http.StatusOK, s.raw(secret, "GET /v1/tools", "").Status)
	visit("settings", "/settings")
	for _, page := range []string{"mail", "you", "profiles", "tools", "tokens", "server", "browsers"} {
		visit("settings-"+page, "/settings/"+page)
	}
	b.click("Sign in a phone")
	b.sees("Scan this")
	b.inspect("phone")
	visit("not-found", "/runs/run_absent")
}
