package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// mailbox returns the folder of any person but the first.
func (s *site) mailbox() string {
	return filepath.Join(s.dir, "mailbox", "people", string(s.self().Person.ID))
}

func (s *site) sentLocally() []string {
	return must(filepath.Glob(filepath.Join(s.mailbox(), "sent", "*.eml")))(s.t)
}

func (s *site) inboxText() string {
	return string(s.submit(s.external(), use(domain.ToolMailSearch, fields{})).Result)
}

func TestEachPersonHasTheirOwnMail(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true, unconnected: true}), t.Context()
		olga := s.join("olga", domain.RoleOwner)
		s.receive("ada", letter("ada", "For the first", "Hello"))
		assert.NotContains(t, olga.inboxText(), "For the first")
		require.NoError(t, os.WriteFile(filepath.Join(olga.mailbox(), "inbox", "ben.eml"), letter("ben", "For Olga", "Hello"), 0o600))
		assert.Contains(t, olga.inboxText(), "For Olga")
		assert.NotContains(t, s.inboxText(), "For Olga")
		for reader, id := range map[*site]string{s: "../people/" + string(olga.self().Person.ID) + "/inbox/ben", olga: "../../../inbox/ada"} {
			assert.Equal(t, domain.CallFailed, reader.submit(reader.external(), use(domain.ToolMailRead, fields{"id": id})).Status)
		}

		carl := s.join("carl", domain.RoleOwner)
		require.Equal(t, http.StatusSeeOther, s.visit("POST /sample", nil, s.session(carl.token)).Status)
		assert.NotEmpty(t, must(os.ReadDir(filepath.Join(carl.mailbox(), "inbox")))(t))
		assert.Len(t, must(os.ReadDir(filepath.Join(s.dir, "mailbox", "inbox")))(t), 1, "the sample mail is only his")

		hers := s.gmail.AddAccount("olga@example.org")
		s.connect()
		must(olga.api.ConnectGmail(ctx, domain.ConnectRequest{RefreshToken: hers.IssueRefreshToken(fakegmail.ScopeSend, fakegmail.ScopeReadonly)}))(t)
		hers.Deliver(letter("cleo", "At her Gmail", "Hello"), "")
		assert.Contains(t, olga.inboxText(), "At her Gmail")
		assert.NotContains(t, s.inboxText(), "At her Gmail")
		// The same call under the same key is two people's two mails, and neither is warned of the other's.
		same := use(domain.ToolMailSend, note("The same"))
		same.Key = "reply"
		for sender, account := range map[*site]domain.Target{s: "gmail:" + fakegmail.DefaultAddress, olga: "gmail:olga@example.org"} {
			proposal := sender.proposal(sender.submit(sender.external(), same).ProposalID)
			assert.Equal(t, account, proposal.Target)
			assert.Empty(t, proposal.Warnings)
			sender.approve(proposal)
			sender.outcome(proposal, domain.ProposalExecuted)
		}

		run := olga.external()
		approved := olga.propose(run, note("Approved"))
		must(s.api.PauseRun(ctx, run.ID))(t)
		olga.approve(approved)
		must(s.api.ChangePerson(ctx, "olga", domain.PersonChange{MaySend: new(false)}))(t)
		assert.Equal(t, domain.ProposalVoid, s.proposal(approved.ID).Status)
		must(olga.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{}))(t)
		assert.Equal(t, []string{"sender_eligible"}, usertest.FailedChecks(olga.submit(run, use(domain.ToolMailSend, note("Barred")))))
		assert.Contains(t, olga.inboxText(), "At her Gmail")

		s.reassign("olga", domain.RoleViewer)
		s.reassign("olga", domain.RoleOwner)
		assert.Equal(t, domain.ConnectionEnded, must(olga.api.GetGmail(ctx))(t).Status)
		assert.Equal(t, domain.ConnectionConnected, must(s.api.GetGmail(ctx))(t).Status)
		assert.Len(t, s.sent(), 1)
		assert.Len(t, hers.Accepted(), 1)
	})
}

func TestTheConfigsConnectionsBelongToTheTenantsThatTheyName(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		crm, wiki, home, away := fakemcp.New(t, "get", "post"), fakemcp.New(t, "get", "post"), newReceiver(t, 200), newReceiver(t, 200)
		s, ctx := newSite(t, setup{database: database, env: []string{"MCP_TOKEN=" + fakemcp.Token, "HOOK_SECRET=whsec_" + signingKey}, config: fmt.Sprintf(`
mcp_servers:
  - {name: crm, url: %q, token_env: MCP_TOKEN, tools: {get: {class: read_only}, post: {}}}
  - {name: wiki, url: %q, token_env: MCP_TOKEN, tools: {get: {class: read_only}, post: {}}, tenants: [default, Acme]}
webhooks:
  - {name: home, url: %q, secret_env: HOOK_SECRET, events: [approval]}
  - {name: away, url: %q, secret_env: HOOK_SECRET, events: [approval], tenants: [acme]}
`, crm.URL, wiki.URL, home.url, away.url)}), t.Context()
		boss, olga, text := s.found("acme"), s.join("olga", domain.RoleOwner), mcpArguments{"text": "x"}
		olga.connectorCall(olga.external(), "crm_get", text, domain.CallDone)
		boss.connectorCall(boss.external(), "wiki_get", text, domain.CallDone)
		run := boss.external()
		for route, body := range map[string]string{
			"POST /v1/runs/" + string(run.ID) + "/calls": `{"tool": "crm_get"}`,
			"POST /v1/runs":     `{"work_item_id": "` + string(run.WorkItemID) + `", "driver": "external", "tools": ["crm_get"]}`,
			"POST /v1/tokens":   `{"name": "n", "tools": ["crm_get"]}`,
			"POST /v1/profiles": `{"name": "n", "defaults": {"tools": ["crm_get"]}}`,
			"POST /v1/grants":   `{"tool": "crm_get", "condition": "true", "scope": "standing", "expires_in": "1h"}`,
			"PUT /v1/policy":    `{"assurance": {"approvals": [{"tools": ["crm_get"]}]}}`,
		} {
			got := s.raw(boss.token, route, body)
			assert.Equal(t, domain.CodeUnknownTool, got.Problem.Code, route)
			assert.NotContains(t, got.Body, "crm_post", route)
		}
		assert.NotContains(t, s.raw(boss.token, "GET /v1/tools", "").Body, "crm_")
		undefined := boss.settled(boss.script(run, `crm_get(text="x")`)).Error.Message
		assert.Contains(t, undefined, "crm_get")
		assert.NotContains(t, undefined, "crm_post")
		assert.Len(t, boss.calls(run), 1, "the script had no such function to call")
		assert.Equal(t, domain.CallDone, boss.settled(boss.script(run, `wiki_get(text="x")`)).Status)

		theirs, ours := boss.connectorProposal(run, "wiki_post", text), olga.propose(olga.external(), note("Ours"))
		for hook, proposal := range map[*receiver]domain.Proposal{home: ours, away: theirs} {
			told := hook.answered(200).batch(t).Notices
			require.Len(t, told, 1)
			assert.Equal(t, runstate.Notice{Kind: domain.NoticeApproval, ID: string(proposal.ID), Owner: proposal.Owner}, told[0].Subject())
		}
		assert.Equal(t, domain.CodeNotFound, refusal(boss.api.TestWebhook(ctx, "home")))

		// The run keeps the tool's name among its own, so now only the broker and Relay stand in the way.
		s.config = strings.Replace(s.config, "[default, Acme]", "[default]", 1)
		s.crash()
		boss.approve(theirs)
		boss.outcome(theirs, domain.ProposalVoid)
		boss.settled(boss.script(run, `wiki_get(text="x")`))
		calls := boss.calls(run)
		assert.Equal(t, domain.CodeUnknownTool, calls[len(calls)-1].Error.Code)
		assert.Equal(t, []int{1, 2, 0}, []int{crm.Calls("get"), wiki.Calls("get"), wiki.Calls("post")})
	})
}
