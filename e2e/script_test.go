package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/mail"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// source is the arguments of run_script.
type source struct {
	Source string `json:"source"`
}

func (s *site) script(run domain.Run, text string) domain.Call {
	s.t.Helper()
	return s.submit(run, use(domain.ToolRunScript, source{text}))
}

func (s *site) scriptResult(call domain.Call) string {
	s.t.Helper()
	call = s.settled(call)
	require.Equal(s.t, domain.CallDone, call.Status, call.Error)
	var ended struct {
		Result json.RawMessage `json:"result"`
	}
	require.NoError(s.t, json.Unmarshal(call.Result, &ended))
	return string(ended.Result)
}

const mailMerge = `
rows = read_csv("guests.csv")
outcomes = batch([{"tool": "mail_send", "arguments": {
    "to": [row["Email"]],
    "subject": "Your seat",
    "body": "Dear %s, your ticket is at %s" % (row["Name"], row["Ticket"]),
    "reason": "On the guest list.",
}} for row in rows])
result = {row["Email"]: outcome["status"] for row, outcome in zip(rows, outcomes)}
`

func guestList(guests int) domain.DocumentUpload {
	sheet := "\ufeffGuest list;;;\r\n;;;\r\nName;Ticket;Email;\r\n"
	for i := range guests {
		sheet += fmt.Sprintf("\"Gäst; %d\";https://tickets.example.org/%[1]d;guest%[1]d@example.org;\r\n", i)
	}
	return domain.DocumentUpload{Name: "guests.csv", Text: new(sheet + ";;;\r\n"), Own: true}
}

func TestMailMerge(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true, script: fakemodel.Turns(
			fakemodel.Calls(fakemodel.Use(domain.ToolRunScript, source{mailMerge})), says("The drafts wait for you."), says("Done."))})
		run := s.await(s.begin(domain.RunRequest{WorkItemID: s.workItem(guestList(50)).ID, Driver: domain.DriverAgent}), domain.RunWaiting, domain.WaitApproval)
		proposals := s.pending(run)
		require.Len(t, proposals, 50)
		assert.Empty(t, s.live(run, domain.WaitApproval).Current, "a waiting script holds no worker")
		var decisions []domain.BatchDecision
		want := map[string]domain.CallStatus{}
		for i, proposal := range proposals {
			assert.Empty(t, proposal.Warnings)
			decision := domain.BatchDecision{ID: proposal.ID, Outcome: domain.ProposalApproved, Digest: proposal.Digest}
			if want[proposal.Recipients[0]] = domain.CallDone; i%20 == 5 {
				decision.Outcome, want[proposal.Recipients[0]] = domain.ProposalRejected, domain.CallDenied
			}
			decisions = append(decisions, decision)
		}

		s.crash()
		wrong := domain.BatchDecision{ID: proposals[49].ID, Outcome: domain.ProposalApproved, Digest: proposals[0].Digest}
		first := must(s.api.DecideProposals(t.Context(), domain.BatchRequest{Decisions: append([]domain.BatchDecision{wrong}, decisions[:20]...)}))(t)
		assert.Equal(t, domain.CodeDigestMismatch, first.Items[0].Error.Code)
		s.until(run.ID, func() bool {
			return len(must(s.api.ListProposals(t.Context(), domain.ProposalFilter{RunID: run.ID, Status: domain.ProposalExecuted}).All())(t)) == 19
		})
		s.crash()
		must(s.api.DecideProposals(t.Context(), domain.BatchRequest{Decisions: decisions[20:]}))(t)
		s.await(run, domain.RunCompleted, "")

		var reached []string
		for _, raw := range s.sent() {
			reached = append(reached, must(must(mail.ReadMessage(bytes.NewReader(raw)))(t).Header.AddressList("To"))(t)[0].Address)
		}
		assert.Len(t, reached, 47)
		for address, status := range want {
			assert.Equal(t, status == domain.CallDone, slices.Contains(reached, address), address)
		}
		assert.JSONEq(t, string(must(json.Marshal(want))(t)), s.scriptResult(s.calls(run)[0]))
		assert.Len(t, s.model.Requests(), 3, "the agent hears of the script, and not of its calls")
		assert.Len(t, s.verified(run).Actions, 50)
	})
}

func TestTheOwnerIsToldOfEveryRowThatProducedNoMail(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		dues := "Dues\nName,Email,Due\nAda,ada@example.org,5\nBo,bo@example.org,0\n<b>Cy,cy.example.org,7\nDi,di@example.org,8\n{{name}},ed@example.org,9\nTotal unpaid,,21\n"
		run := s.begin(domain.RunRequest{WorkItemID: s.workItem(domain.DocumentUpload{Name: "dues.csv", Text: &dues, Own: true}).ID, Driver: domain.DriverExternal})
		call := s.script(run, `batch([(mail_send, {"to": [r.email], "subject": "Dues", "body": "Dear %s, you owe %s." % (r.name, r.due)})
			for r in read_csv("dues.csv") if r.due != "0"])`)
		s.await(run, domain.RunWaiting, domain.WaitApproval)
		assert.Zero(t, must(s.api.GetUnmailedRows(ctx, run.ID))(t).Count, "the script may yet mail them")
		s.crash()
		proposals := s.pending(run)
		slices.SortFunc(proposals, func(a, b domain.Proposal) int { return slices.Compare(a.Recipients, b.Recipients) })
		s.approve(proposals[0])
		must(s.api.RejectProposal(ctx, proposals[1].ID, domain.RejectRequest{Reason: "She has paid"}))(t)

		var result struct{ Unmailed domain.UnmailedRows }
		require.NoError(t, json.Unmarshal(s.settled(call).Result, &result))
		assert.Equal(t, result.Unmailed, must(s.api.GetUnmailedRows(ctx, run.ID))(t))
		var told []string
		for _, row := range result.Unmailed.Rows {
			told = append(told, fmt.Sprint(row.Line, " ", row.Reason))
		}
		assert.Equal(t, []string{
			"4 The script made no mail for it.",
			`5 Its mail was not sent: "cy.example.org" is not one address such as a@example.org or Name <a@example.org>.`,
			"6 The owner rejected it: She has paid.",
			"7 Its mail was not sent: the body has the unfilled placeholder {{name}}.",
			"8 It has no address.",
		}, told)
		assert.Len(t, s.sent(), 1)
		assert.Regexp(t, `(?s)5 rows produced no mail.*dues.csv, line 8: It has no address.\s+│ Total unpaid \| 21`, s.cli("show", string(run.ID)).ends(0))
		for _, page := range []string{"", "/unmailed"} {
			shown := s.visit("GET /runs/"+string(run.ID)+page, nil, s.session(s.token)).Body
			assert.Regexp(t, `(?s)5 rows produced no mail.*dues.csv, line 5.*&lt;b&gt;Cy.*It has no address`, shown)
		}

		must(s.api.FinishRun(ctx, run.ID, domain.FinishRequest{}))(t)
		assert.Contains(t, s.cli("follow", string(run.ID)).ends(0), "dues.csv, line 4: The script made no mail for it.")
		s.closed(s.await(run, domain.RunCompleted, ""))
		must(s.api.EraseRun(ctx, run.ID, domain.EraseRequest{}))(t)
		assert.Empty(t, s.records().Holding(t, "It has no address"))
		assert.Empty(t, must(s.api.GetUnmailedRows(ctx, run.ID))(t).Rows)
	})
}

func TestAMergeFromTheOwnersWorkbookLeavesOutFilteredAndStruckRows(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	content := must(os.ReadFile("../internal/format/workbook/testdata/guests.xlsx"))(t)
	book := domain.DocumentUpload{Name: "guests.xlsx", ContentBase64: new(base64.StdEncoding.EncodeToString(content)), Own: true}
	run := s.begin(domain.RunRequest{WorkItemID: s.workItem(book).ID, Driver: domain.DriverExternal})
	assert.Contains(t, s.script(run, `read_csv("guests.xlsx")`).Error.Message, `"Guests", "Menu"`)
	s.script(run, `batch([(mail_send, {"to": [r.email], "subject": "Dinner", "body": "Dear %s, it is %s. %s" % (r.name, r.fee, r["Ticket (link)"])})
		for r in read_csv("guests.xlsx", sheet="Guests")])`)
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	for _, proposal := range s.pending(run) {
		assert.Empty(t, proposal.Warnings)
	}

	must(s.api.CancelRun(t.Context(), run.ID))(t)
	var told []string
	for _, row := range must(s.api.GetUnmailedRows(t.Context(), run.ID))(t).Rows {
		told = append(told, fmt.Sprint(row.Line, " ", row.Reason))
	}
	assert.Regexp(t, `^5 .*cancelled.\n6 .*cancelled.\n7 It is hidden.*\n8 .*~~guest4@example.org~~.*\n9 .*cancelled.\n10 It adds up the rows above it.$`, strings.Join(told, "\n"))
}

func TestScriptWaitsMidLoopAndLeavesFunctions(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: cast{"helper": {says("Helped.")}}.play})
	run := s.external()
	call := s.script(run, `
def write(subject):
    return mail_send(to=["ada@example.org"], subject=subject, body="Thank you.")

result = [write("Note %d" % i)["status"] for i in range(2)]
result.append(delegate(instructions="helper", tools=[])["result"]["answer"])`)
	s.await(run, domain.RunWaiting, domain.WaitApproval)
	first := s.pending(run)[0]
	s.crash()
	must(s.api.RejectProposal(t.Context(), first.ID, domain.RejectRequest{}))(t)
	s.until(run.ID, func() bool { return len(s.pending(run)) == 1 })
	s.approve(s.pending(run)[0])
	assert.JSONEq(t, `["denied", "done", "Helped."]`, s.scriptResult(call))
	assert.Len(t, s.sent(), 1)

	later := s.script(run, `write("Later")`)
	assert.Equal(t, domain.CallPending, later.Status, later.Error)
	assert.Contains(t, s.script(s.external(), `write("Elsewhere")`).Error.Message, "write")
	s.approve(s.pending(run)[0])
	s.settled(later)

	broken := s.script(run, `write("Then an error")
fail("oops")`)
	s.approve(s.pending(run)[0])
	assert.Contains(t, s.settled(broken).Error.Message, "1 of its actions")
	stopped := s.script(run, `write("Never")`)
	must(s.api.CancelRun(t.Context(), run.ID))(t)
	assert.Equal(t, domain.CallDenied, s.settled(stopped).Status)
}

func TestRunawayScriptsFailWithAReason(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 20}})
	for text, reason := range map[string]string{
		"x = 1\nwhile True:\n    x += 1":                    "steps|time limit",
		"x = []\nwhile True:\n    x.append('a' * 50000000)": "memory",
		"def f(n):\n    return f(n + 1)\nf(0)":              "recurs",
		"x = 1\ny = x // 0":                                 "line 2",
		"load('os', 'system')":                              "load",
	} {
		call := s.script(run, text)
		require.Equal(t, domain.CallFailed, call.Status, text)
		assert.Equal(t, domain.CodeScriptFailed, call.Error.Code)
		assert.Regexp(t, reason, call.Error.Message)
	}

	short := s.begin(domain.RunRequest{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 3}})
	endless := use(domain.ToolRunScript, source{"for i in range(4):\n    mail_search(query=str(i))\nresult = i"})
	go func() { _, _ = s.api.SubmitCall(t.Context(), short.ID, endless) }()
	s.await(short, domain.RunPaused, domain.PauseBudget)
	must(s.api.ResumeRun(t.Context(), short.ID, domain.ResumeRequest{Budget: domain.Budget{Steps: 10}}))(t)
	assert.Equal(t, "3", s.scriptResult(s.calls(short)[0]))
}

func TestRevokedTokensScriptStopsAndAnUntrustedSheetIsNamed(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{}), t.Context()
	token := must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t)
	request := grantFor(domain.ToolMailSend, toAda)
	request.Holder = domain.Holder(token.ID)
	grant := must(s.api.CreateGrant(ctx, request))(t)
	agent, sheet := *s, guestList(1)
	agent.api, sheet.Own = client.New(s.url, token.Secret), false
	run := agent.begin(domain.RunRequest{WorkItemID: agent.workItem(sheet).ID, Driver: domain.DriverExternal})
	assert.NotContains(t, run.Tools, domain.ToolDelegate)
	agent.script(run, mailMerge)
	assert.Contains(t, s.pending(run)[0].Provenance.Recipients[0].Source, "guests.csv")

	read := use(domain.ToolDocumentRead, map[string]string{"name": "guests.csv"})
	read.Key = "1"
	require.Equal(t, domain.CallDone, agent.submit(run, read).Status)
	assert.Equal(t, domain.CallFailed, s.submit(s.external(), read).Status, "a key must not fetch another run's document")

	must(s.api.RevokeToken(ctx, token.ID))(t)
	assert.Equal(t, domain.GrantRevoked, must(s.api.GetGrant(ctx, grant.ID))(t).Status)
	assert.Equal(t, domain.RunPaused, must(s.api.GetRun(ctx, run.ID))(t).Status)
}

func TestMergeOfTwoPartsGoesOnUnderAGrantAfterACrash(t *testing.T) {
	const rows = domain.MaxBatch + 10
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, sheet := newSite(t, setup{database: database}), guestList(rows)
		sheet.Shareable = true
		run := s.begin(domain.RunRequest{WorkItemID: s.workItem(sheet).ID, Driver: domain.DriverExternal})
		call := s.script(run, mailMerge)
		s.await(run, domain.RunWaiting, domain.WaitApproval)
		var table domain.BatchRequest
		for _, proposal := range s.pending(run) {
			table.Decisions = append(table.Decisions, domain.BatchDecision{ID: proposal.ID, Outcome: domain.ProposalApproved, Digest: proposal.Digest})
		}
		require.Len(t, table.Decisions, domain.MaxBatch)

		s.crash()
		must(s.api.CreateGrant(t.Context(), domain.GrantRequest{ExpiresIn: domain.Duration(domain.Day), GrantTerms: domain.GrantTerms{
			Tool: domain.ToolMailSend, Condition: "recipients.all(r, r.endsWith('@example.org'))", Scope: domain.ScopeRun, RunID: run.ID}}))(t)
		must(s.api.DecideProposals(t.Context(), table))(t)
		s.await(run, domain.RunWaiting, domain.WaitCaller)
		assert.Equal(t, rows, strings.Count(s.scriptResult(call), `"done"`))
		assert.Len(t, s.sent(), rows)
	})
}
