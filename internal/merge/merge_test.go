package merge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
	"github.com/countersign/countersign/internal/merge"
	"github.com/countersign/countersign/internal/script"
)

func TestMain(m *testing.M) {
	script.Main()
	os.Exit(m.Run())
}

var files = map[string]string{
	"dues.csv": `Dues
Name,Email,Invoice,Amount,Paid,Manager
Ada,ada@example.org,INV-1,50,no,di@example.org
Bo,BO@example.org,INV-2,80,yes,di@example.org
Ada,ada@example.org,INV-3,30,no,di@example.org
Cy,n/a,INV-4,15,no,di@example.org
Di,di@example.org,INV-5,20,no,
Total unpaid,,,115,,
`,
	"people.csv": "Id,Name,Email\n1,Ada,ada@example.org\n2,Bo,bo@example.org\n3,Cy,cy@example.org\n",
	"orders.csv": "Order,Customer,Quantity\nA-17,1,2\nA-18,2,1\nA-19,1,3\nA-20,9,1\n",
	"users.csv":  "User,Name\nada,田中\nbo,鈴木\ncy,佐藤\n",
	"alike.csv":  "Email\n" + strings.Repeat("desk@example.org\n", 1200),
	"desk.csv":   invoices(1200, 1),
	"stop.csv":   "Email\nbo@example.org\nzed@example.org\n",
}

// invoices makes a sheet whose rows are spread over so many addresses.
func invoices(rows, addresses int) string {
	var text strings.Builder
	text.WriteString("Name,Email,Invoice,Amount\n")
	for i := range rows {
		fmt.Fprintf(&text, "Guest %d,guest%d@example.org,INV-%[1]d,%[3]d\n", i, i%addresses, i%90)
	}
	return text.String()
}

// run plays the broker's part for real scripts, and keeps their calls.
type run struct {
	testing.TB
	calls []domain.Call
	// rejected are the numbers of the mails that the owner rejects, from 1.
	rejected []int
	mails    int
}

func (r *run) call(by domain.CallID, tool domain.ToolName, arguments json.RawMessage) *domain.Call {
	call := domain.Call{ID: domain.CallID(fmt.Sprint("call_", len(r.calls))), Number: len(r.calls) + 1, ScriptID: by, Status: domain.CallDone,
		CallRequest: domain.CallRequest{Tool: tool, Arguments: arguments}}
	call.Fingerprint = call.CallRequest.Fingerprint()
	var asked struct {
		Name   string
		Offset int
		To     []string
	}
	require.NoError(r, json.Unmarshal(arguments, &asked))
	switch tool {
	case domain.ToolDocumentRead:
		table, err := sheet.Read(extract.File{Name: asked.Name, Content: []byte(files[asked.Name])}, "")
		require.NoError(r, err)
		page, err := table.Page(asked.Offset)
		require.NoError(r, err)
		call.Result, err = json.Marshal(struct {
			Name string `json:"name"`
			sheet.Page
		}{asked.Name, page})
		require.NoError(r, err)
	case domain.ToolMailSend:
		r.mails++
		if _, err := domain.ParseAddress("arguments.to[0]", asked.To[0]); err != nil {
			call.Status, call.Error = domain.CallFailed, domain.Errorf(domain.CodeInvalid, "bad address")
		} else if slices.Contains(r.rejected, r.mails) {
			call.Status, call.Error = domain.CallDenied, domain.Errorf(domain.CodeRejected, "the owner rejected it")
		}
	}
	r.calls = append(r.calls, call)
	return &r.calls[len(r.calls)-1]
}

const helpers = `
def mail(to, body, **more):
    return (mail_send, dict(to=[to], subject="Dues", body=body + " Pay within 30 days.", **more))
def remind(r, **more):
    return mail(r.email, "Dear %s, %s is for %s." % (r.name, r.invoice, r.amount), **more)
`

// script runs one to its end, and returns its result.
func (r *run) script(source string) json.RawMessage {
	at, runner := len(r.calls), &script.Runner{}
	defer runner.Close()
	program := script.Program{ID: r.call("", domain.ToolRunScript, []byte("{}")).ID, Source: helpers + source, Tools: []domain.ToolName{domain.ToolMailSend}}
	for {
		progress, err := runner.Advance(r.Context(), program, func(_ context.Context, from int) (entries []domain.JournalEntry, err error) {
			for _, call := range r.calls[min(max(from-1, at+1), len(r.calls)):] {
				entry, err := call.JournalEntry()
				require.NoError(r, err)
				entries = append(entries, entry)
			}
			return entries, nil
		})
		require.NoError(r, err)
		for _, call := range progress.Calls {
			r.call(program.ID, call.Tool, call.Arguments)
		}
		if len(progress.Calls) > 0 {
			continue
		}
		ended := &r.calls[at]
		if ended.Result, ended.Error = progress.Result, progress.Failure; progress.Failure != nil {
			ended.Status = domain.CallFailed
		}
		if program.Mentions(domain.ToolMailSend) {
			ended.Result, err = merge.Result(r.calls, *ended)
			require.NoError(r, err)
		}
		return ended.Result
	}
}

// told returns each reported row as the first letter of its file, its line and its cause.
func (r *run) told() string {
	var rows []string
	for _, row := range merge.Unmailed(r.calls).Rows {
		rows = append(rows, fmt.Sprintf("%c%d %s", row.File[0], row.Line, row.Cause))
	}
	return strings.Join(rows, ", ")
}

func (r *run) reason(line int) string {
	rows := merge.Unmailed(r.calls).Rows
	at := slices.IndexFunc(rows, func(row domain.UnmailedRow) bool { return row.Line == line })
	require.GreaterOrEqual(r, at, 0, "line %d is not reported", line)
	return rows[at].Reason
}

const dues = "rows = read_csv('dues.csv')\n"

func TestEveryRowWithoutAMailIsReportedHoweverTheScriptIsWritten(t *testing.T) {
	t.Parallel()
	const join = "people = {p.id: p for p in read_csv('people.csv')}\norders = read_csv('orders.csv')\n"
	for name, c := range map[string]struct {
		source   string
		rejected []int
		want     string
	}{
		"one batch": {dues + `batch([remind(r) for r in rows])`, []int{3}, "d5 rejected, d6 failed, d8 failed"},
		"single calls": {dues + `
for r in rows:
    mail_send(**remind(r)[1])`, []int{1}, "d3 rejected, d6 failed, d8 failed"},
		"a filter":                          {dues + `batch([remind(r) for r in rows if r.paid == "no" and r.invoice != "INV-3"])`, nil, "d4 skipped, d5 skipped, d6 failed, d8 skipped"},
		"sorted, in two parts":              {dues + "rows = sorted(rows, key=lambda r: int(r.amount))\nbatch([remind(r) for r in rows[:3]])\nbatch([remind(r) for r in rows[3:]])", []int{4}, "d3 rejected, d6 failed, d8 failed"},
		"copied and tidied":                 {dues + `batch([mail("%s <%s>" % (n, e.lower()), n.upper()) for n, e in [(r.name, r.email) for r in json.decode(json.encode([{"name": r.name, "email": r.email} for r in rows]))]])`, []int{2}, "d4 rejected, d6 failed, d8 failed"},
		"one text for all":                  {dues + `batch([mail(r.email, "Hello.") for r in rows])`, []int{3}, "d5 rejected, d6 failed, d8 failed"},
		"one mail in Bcc":                   {dues + `batch([mail("me@example.org", "Hello.", bcc=[r.email for r in rows if r.paid == "no" and "@" in r.email])])`, nil, "d4 skipped, d6 skipped, d8 skipped"},
		"a copy to a manager":               {dues + `batch([remind(r, cc=[r.manager]) for r in rows if r.manager])`, nil, "d6 failed, d7 skipped, d8 skipped"},
		"a blind copy to one who has a row": {dues + `batch([remind(r, bcc=["di@example.org"]) for r in rows[:3]])`, nil, "d6 skipped, d7 skipped, d8 skipped"},
		"to a manager who has a row":        {dues + `batch([mail(r.manager, "%s owes %s." % (r.name, r.invoice)) for r in rows if r.manager])`, []int{2}, "d4 rejected, d7 skipped, d8 skipped"},
		"only to one who is a manager":      {dues + `batch([mail(rows[4].email, "Hello.")])`, nil, "d3 skipped, d4 skipped, d5 skipped, d6 skipped, d8 skipped"},
		"grouped by address": {dues + `
owed = {}
for r in rows:
    owed.setdefault(r.email, []).append(r.invoice)
batch([mail(to, ", ".join(invoices)) for to, invoices in owed.items()])`, []int{1}, "d3 rejected, d5 rejected, d6 failed, d8 failed"},
		"grouped and summed": {dues + `batch([(mail_send, {"to": [to], "body": "You owe %d." % sum([int(r.amount) for r in rows if r.email == to])}) for to in set([r.email for r in rows]) if "@" in to])`, nil, "d6 skipped, d8 skipped"},
		"each address once":  {dues + `batch([remind(r) for r in {r.email: r for r in rows}.values()])`, nil, "d3 skipped, d6 failed, d8 failed"},
		"failing midway": {dues + `
for r in rows:
    batch([remind(r)])
    1 // (int(r.amount) - 80)`, nil, "d5 not_reached, d6 not_reached, d7 not_reached, d8 not_reached"},
		"failing at once":     {`batch([mail(p.address, "") for p in read_csv("people.csv")])`, nil, "p2 not_reached, p3 not_reached, p4 not_reached"},
		"skipping all":        {`batch([mail(p.email, "") for p in read_csv("people.csv") if p.name == "ADA"])`, nil, "p2 skipped, p3 skipped, p4 skipped"},
		"a join":              {join + `batch([mail(people[o.customer].email, "Order " + o.order) for o in orders if o.customer in people])`, []int{3}, "p4 skipped, o4 rejected, o5 skipped"},
		"a join, unquoted":    {join + `batch([mail(people[o.customer].email, "It has shipped.") for o in orders if o.customer in people])`, []int{2}, "p3 rejected, p4 skipped, o3 rejected, o5 skipped"},
		"a list to leave out": {`stop = [s.email for s in read_csv("stop.csv")]` + "\n" + `batch([mail(p.email, p.name) for p in read_csv("people.csv") if p.email not in stop])`, nil, "p3 skipped"},
		"made-up addresses":   {`batch([mail(u.user + "@example.org", u.name + "様") for u in read_csv("users.csv")[1:]])`, []int{2}, "u2 skipped, u4 rejected"},
		"all to one address":  {`batch([mail("desk@example.org", "Ship " + o.order) for o in read_csv("orders.csv") if o.quantity != "3"])`, []int{1}, "o2 rejected, o4 skipped"},
		"only computing":      {dues + `result = sum([int(r.amount) for r in rows])`, nil, ""},
		"a summary":           {dues + `batch([mail("boss@example.org", "Open: " + ", ".join([r.invoice for r in rows if r.paid == "no"]))])`, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &run{TB: t, rejected: c.rejected}
			var result struct{ Unmailed domain.UnmailedRows }
			require.NoError(t, json.Unmarshal(r.script(c.source), &result))
			assert.Equal(t, c.want, r.told())
			assert.ElementsMatch(t, merge.Unmailed(r.calls).Rows, result.Unmailed.Rows)
		})
	}
}

func TestATotalThatBecameAMailToAnotherAddressIsReported(t *testing.T) {
	t.Parallel()
	r := &run{TB: t}
	r.script(dues + `batch([mail(r.email or "desk@example.org", "Dear %s, %s is for %s." % (r.name, r.invoice, r.amount)) for r in rows])`)
	assert.Equal(t, "No mail went to an address in it. One that quotes it went to desk@example.org.", r.reason(8))
}

func TestLaterMailsCountForTheirRows(t *testing.T) {
	t.Parallel()
	r := &run{TB: t, rejected: []int{2, 5}}
	r.script(dues + `batch([remind(r) for r in rows[:2]])`)
	assert.Equal(t, "The script made no mail with its values. The mail for line 3 has the same address.", r.reason(5))
	assert.Equal(t, "It has no address.", r.reason(8))
	r.script(dues + `batch([remind(r) for r in rows if r.invoice in ("INV-3", "INV-5")])`)
	assert.Equal(t, "d4 rejected, d6 skipped, d8 skipped", r.told())
	r.script(dues + `batch([remind(rows[0])])`)
	assert.Equal(t, "The owner rejected it. An earlier mail for it was sent.", r.reason(3))
	r.call("", domain.ToolMailSend, []byte(`{"to": ["bo@example.org"], "body": "Dear Bo"}`))
	assert.Equal(t, "d3 rejected, d6 skipped, d8 skipped", r.told())
}

func TestTheRestOfAMergeThatWasCancelledIsReported(t *testing.T) {
	t.Parallel()
	r := &run{TB: t}
	r.script(`batch([mail(p.email, p.name) for p in read_csv("people.csv")])`)
	stopped := domain.Errorf(domain.CodeVoid, "the run is cancelled")
	r.calls = r.calls[:4]
	r.calls[0].Status, r.calls[0].Error, r.calls[0].Result = domain.CallFailed, stopped, nil
	r.calls[2].Status, r.calls[2].Error = domain.CallUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "the connection broke")
	r.calls[3].Status, r.calls[3].Error = domain.CallDenied, stopped
	assert.Equal(t, []domain.UnmailedRow{
		{File: "people.csv", Line: 2, Text: "1 | Ada | ada@example.org", Cause: domain.UnmailedUnknown, Reason: "It is not known whether its mail was sent: the connection broke."},
		{File: "people.csv", Line: 3, Text: "2 | Bo | bo@example.org", Cause: domain.UnmailedDenied, Reason: "Its mail was not sent: the run is cancelled."},
		{File: "people.csv", Line: 4, Text: "3 | Cy | cy@example.org", Cause: domain.UnmailedNotReached, Reason: "The run was stopped before a mail was made for it."},
	}, merge.Unmailed(r.calls).Rows)
}

func TestVeryManyMailsThatAreAlikeGoToTheirRowsInOrder(t *testing.T) {
	t.Parallel()
	r := &run{TB: t, rejected: []int{1100}}
	r.script(`batch([mail(r.email, "") for r in read_csv("alike.csv")])`)
	assert.Equal(t, "a1101 rejected", r.told())
}

func TestVeryManyMailsToOneAddressGoToTheRowsThatTheyQuote(t *testing.T) {
	t.Parallel()
	r := &run{TB: t, rejected: []int{1100}}
	r.script(`batch([remind(r) for r in read_csv("desk.csv")[::-1] if r.invoice != "INV-7"])`)
	assert.Equal(t, "d9 skipped, d102 rejected", r.told())
}

func TestHiddenRowsOfAnAttachmentAreReported(t *testing.T) {
	t.Parallel()
	r := &run{TB: t}
	by := r.call("", domain.ToolRunScript, []byte("{}")).ID
	r.call(by, domain.ToolMailRead, []byte("{}")).Result = []byte(`{"id": "m1", "attachment": "a.xlsx", "sheet": "May",
		"columns": ["Email"], "rows": [["ada@example.org"]], "lines": [3], "hidden_lines": [2]}`)
	r.call(by, domain.ToolMailSend, []byte(`{"to": ["ada@example.org"]}`))
	assert.Equal(t, []domain.UnmailedRow{{File: "a.xlsx", MessageID: "m1", Sheet: "May", Line: 2, Cause: domain.UnmailedHidden,
		Reason: "It is hidden or filtered out in the workbook."}}, merge.Unmailed(r.calls).Rows)
}

func TestAScriptIsNotToldWhatAChildRead(t *testing.T) {
	t.Parallel()
	r := &run{TB: t}
	r.script(dues + `batch([remind(rows[0])])`)
	for i := range r.calls {
		r.calls[i].RunID = "run_child"
	}
	assert.NotContains(t, string(r.script(`batch([mail(p.email, "") for p in read_csv("people.csv")[1:]])`)), "dues.csv")
}

func BenchmarkUnmailed(b *testing.B) {
	for _, size := range []struct{ rows, addresses int }{{500, 500}, {5000, 5000}, {500, 1}, {5000, 1}} {
		b.Run(fmt.Sprintf("%d rows to %d", size.rows, size.addresses), func(b *testing.B) {
			files["long.csv"] = invoices(size.rows, size.addresses)
			r := &run{TB: b}
			r.script(`batch([remind(r) for r in read_csv("long.csv")[10:]])`)
			for b.Loop() {
				require.Equal(b, 10, merge.Unmailed(r.calls).Count)
			}
		})
	}
}
