package e2e

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

func TestCLIProfilesAndContracts(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{
		script: fakemodel.Turns(fakemodel.Reply{Text: "Three, I think"}, fakemodel.Reply{Text: `{"count": 3}`}),
		config: "limits: {per_week: {tokens: 1000000}}\n",
	})
	schema := tempFile(t, "schema.json", []byte(`{"type": "object", "required": ["count"]}`))
	s.cli("profile", "save", "triage", "-", "--risk", "low", "--steps", "50", "--output-schema", schema).enter("Count carefully.").ends(0)
	s.cli("profile", "save", "triage", "--regions", "eu").ends(0)
	require.Regexp(t, `(?s)triage@2.*Risk +low.*Steps +50\n.*Regions +eu\n.*│ Count carefully`, s.cli("profile", "show", "triage").ends(0))
	require.Regexp(t, `triage +2 +Count carefully`, s.cli("profile", "list").ends(0))

	require.Contains(t, s.cli("run", "Count", "--profile", "triage").ends(1), "it is not in eu")
	require.Contains(t, s.cli("run", "Count", "--profile", "triage@3").ends(1), "no profile triage@3")
	require.Contains(t, s.cli("run", "Count", "--cost-usd", "NaN").ends(1), "above zero")
	require.Contains(t, s.cli("run", "Count", "--cost-usd", "2").ends(1), "no price")
	require.Empty(t, must(s.api.ListWorkItems(t.Context(), domain.WorkItemFilter{}).All())(t), "a refused run leaves no Work Item")

	cli := s.cli("run", "Count the mail", "--profile", "triage@1", "--task-type", "count", "--memory", "none", "--tools", "mail_search",
		"--correlation-id", "week-52", "--accept", "output.count == 3", "--own", tempFile(t, "mine.md", []byte("Mine")))
	id := cli.expect(`Run (run_\w+):`)
	require.Regexp(t, `(?s)answer was refused: the answer must be JSON.*│ \{"count": 3\}`, cli.ends(0))
	require.Regexp(t, `(?s)Profile +triage@1.*Risk +low.*Accept if +output.count == 3.*main \(\d+ tokens\): \w.*sent .*revision 1`, s.cli("show", id).ends(0))
	first := printed[domain.Run](s.cli("show", id, "--json"))
	require.Regexp(t, fmt.Sprintf(`tokens +%d +1000000 +%d\n`, first.Usage.Tokens, 1000000-first.Usage.Tokens), s.cli("usage").ends(0))

	revised := printed[domain.WorkItem](s.cli("revise", string(first.WorkItemID), "--file", tempFile(t, "theirs.md", []byte("Theirs")), "--json"))
	require.Equal(t, first.Contract.Acceptance, revised.Acceptance)
	require.True(t, must(revised.Document("name", "mine.md"))(t).Own)
	require.False(t, must(revised.Document("name", "theirs.md"))(t).Own)

	again := printed[domain.Run](s.cli("run", "--work-item", string(first.WorkItemID), "--risk", "high", "--detach", "--json")).Contract
	want := first.Contract
	want.RequestID, want.Deadline, want.Risk, want.ApprovalPolicy = again.RequestID, again.Deadline, domain.RiskHigh, domain.ApprovalStrict
	require.Equal(t, want, again)

	require.Len(t, printed[domain.Page[domain.Run]](s.cli("list", "--task-type", "count", "--correlation-id", "week-52", "--search", "MAIL", "--json")).Items, 2)
	for _, flag := range []string{"--task-type", "--correlation-id", "--search"} {
		require.Contains(t, s.cli("list", flag, "other").ends(0), "No runs")
	}
}

func TestCLISteersAndFollowsUp(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	down := fakemodel.New(t, func(context.Context, fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Status: http.StatusServiceUnavailable, Text: "Overloaded"}
	})
	s := newSite(t, setup{
		script: func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
			if request.Turn() == 0 {
				return fakemodel.Reply{Text: "Looking\x1b[2J\nand done", Hold: hold}
			}
			return fakemodel.Reply{Text: fmt.Sprint("Turn ", request.Turn(), " heard ", request.News())}
		},
		config: fmt.Sprintf("  - {name: down, base_url: %q, model: fake, api_key_env: MODEL_KEY, region: eu, price: {input: 3, output: 15}}\n", down.URL),
	})
	require.Regexp(t, `(?s)main +openai.*down +openai +\d+ +\$3.00/\$15.00 +eu`, s.cli("model", "list").ends(0))

	cli := s.cli("run", "Look around", "--models", "down,main")
	id := cli.expect(`Run (run_\w+):`)
	cli.expect(`(?s)down gave no reply.*Now using main.*│ Looking\\x1b\[2J\n`)
	s.cli("steer", id, "Only invoices").ends(0)
	close(hold)
	require.Regexp(t, `(?s)Steered: Only invoices.*│ and done.*│ Turn 1 heard .*Only invoices`, cli.ends(0))
	require.Contains(t, s.cli("steer", id, "Too late").ends(1), "follow-up")

	require.Regexp(t, `(?s)│ Turn 2 heard .*Receipts too`, s.cli("follow-up", id, "Receipts too").ends(0))
	fresh := printed[domain.Run](s.cli("follow-up", id, "--fresh", "--detach", "--json")).Contract
	require.Equal(t, domain.RunID(id), fresh.Follows)
	require.False(t, fresh.Carried)

	cli = s.cli("run", "Look cheaply", "--cost-usd", "0.001")
	id = cli.expect(`countersign resume (run_\w+) --cost-usd 0\.\d\d\n`)
	cli.ends(1)
	s.cli("revise", string(printed[domain.Run](s.cli("show", id, "--json")).WorkItemID), "Look again").ends(0)
	require.Contains(t, s.cli("inbox").ends(0), "countersign follow-up "+id+"\n")
}
