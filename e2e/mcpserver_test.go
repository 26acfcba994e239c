package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/fakemcp"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestMCPServerTypeScriptClientSendsOneMail(t *testing.T) {
	t.Parallel()
	dir := npmInstalled(t, "node")
	s := newSite(t, setup{})
	s.receive("invoice", letter("ada", "Invoice", "When is it due?"))
	token := must(s.api.CreateToken(t.Context(), domain.TokenRequest{Name: "typescript"}))(t)
	for before, entry := range [][]string{{s.url + "/mcp?wait=1s"}, {binary, "mcp", "--data-dir", s.dir, "--wait", "1s"}} {
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		node := exec.CommandContext(ctx, "node", append([]string{"mcp-client.js"}, entry...)...)
		node.Dir, node.Stderr, node.Env = dir, t.Output(), []string{"PATH=" + os.Getenv("PATH"), "COUNTERSIGN_TOKEN=" + token.Secret}
		output := bufio.NewScanner(must(node.StdoutPipe())(t))
		require.NoError(t, node.Start())
		require.True(t, output.Scan(), "no approval was asked for through %v", entry)
		proposal := s.proposal(domain.ProposalID(path.Base(output.Text())))
		assert.Equal(t, s.url+"/proposals/"+string(proposal.ID), output.Text())
		assert.Equal(t, "She asked.", proposal.Reason)
		assert.Len(t, s.sent(), before)

		s.approve(proposal)
		require.NoError(t, node.Wait())
		assert.Len(t, s.sent(), before+1)
		run := s.await(domain.Run{ID: proposal.RunID}, domain.RunCompleted, "")
		assert.Equal(t, []string{"Answer Ada", "Replied.", string(token.ID)}, []string{run.Title, run.Answer, string(run.TokenID)})
		assert.Len(t, must(s.api.ListCalls(ctx, run.ID).All())(t), 2)
		s.verified(run)
	}
}

// postMCP returns the status and the body of one raw request.
func (s *site) postMCP(query, body string, header fields) (int, string) {
	s.t.Helper()
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url+"/mcp"+query, strings.NewReader(body)))(s.t)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(s.t))
}

func TestMCPServerAdmitsOnlyAgentTokens(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{config: "tools:\n  - {name: refund, description: Refund., class: financial, executor: caller, schema: {type: object}}\n"}), t.Context()
	o := s.outsider(domain.TokenRequest{Name: "reader", Tools: []domain.ToolName{domain.ToolMailSearch, "refund"}})
	var names []string
	for _, tool := range must(o.client.ListTools(ctx, nil))(t).Tools {
		names = append(names, tool.Name)
		assert.Equal(t, tool.Name == "mail_search" || tool.Name == "countersign_status", tool.Annotations.ReadOnlyHint, tool.Name)
	}
	assert.Equal(t, []string{"mail_search", "countersign_status", "countersign_redo", "countersign_begin", "countersign_finish"}, names)
	denied := ask(o, domain.ToolMailSend, note("Not mine to send"))
	assert.Equal(t, []string{"denied", "tool_not_allowed"}, []string{string(denied.Status), string(denied.Error.Code)})
	assert.Equal(t, domain.CodeToolNotAllowed, ask(o, "refund", fields{}).Error.Code)
	assert.Contains(t, ask(o, domain.ToolMailSearch, fields{"qeury": "x"}).Error.Message, "qeury")
	assert.Contains(t, ask(o, "countersign_status", fields{}).Error.Message, "handle")
	_, err := o.client.CallTool(ctx, &mcp.CallToolParams{Name: "approve"})
	require.ErrorContains(t, err, "the tools are [mail_search]")
	assert.Equal(t, domain.CodeNotFound, ask(s.outsider(domain.TokenRequest{Name: "other"}), "countersign_status", denied.named()).Error.Code)

	const list = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`
	cookie, agent := s.session(s.token), "Bearer "+o.issued.Secret
	_, signIn, _ := strings.Cut(cookie["Cookie"], "=")
	revoked := must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "gone"}))(t)
	must(s.api.RevokeToken(ctx, revoked.ID))(t)
	s.args = []string{"--public-url", "https://countersign.example.org"}
	s.crash()
	for name, request := range map[string]struct {
		query, body string
		header      fields
		status      int
		says        string
	}{
		"no token":     {"", list, nil, 401, "agent token"},
		"cookie":       {"", list, cookie, 401, "agent token"},
		"revoked":      {"", list, fields{"Authorization": "Bearer " + revoked.Secret}, 401, "revoked"},
		"owner":        {"", list, fields{"Authorization": "Bearer " + s.token}, 403, "token create"},
		"sign-in":      {"", list, fields{"Authorization": "Bearer " + signIn}, 403, "token create"},
		"another site": {"", list, fields{"Authorization": agent, "Origin": "https://example.net"}, 403, "Origin"},
		"proxied":      {"", list, fields{"Authorization": agent, "Origin": "https://countersign.example.org", "Host": "countersign.example.org"}, 200, "mail_search"},
		"bad wait":     {"?wait=1h", list, fields{"Authorization": agent}, 422, "wait"},
		"not UTF-8":    {"", "\"\xff\"", fields{"Authorization": agent}, 422, "UTF-8"},
		"too large":    {"", strings.Repeat(" ", 8<<20+1), fields{"Authorization": agent}, 413, "limit"},
		"newest protocol": {"", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "mail_search", "arguments": {"query": "x"},
			"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}}}`,
			fields{"Authorization": agent, "Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "mail_search"}, 200, `"resultType":"complete"`},
	} {
		status, body := s.postMCP(request.query, request.body, request.header)
		assert.Equal(t, request.status, status, name)
		assert.Contains(t, body, request.says, name)
	}

	assert.Contains(t, s.cli("mcp").ends(1), "give an agent token")
	assert.Contains(t, s.cli("mcp", "--token", " ").ends(1), "give an agent token")
	assert.Contains(t, s.cli("mcp", "--token", s.token).ends(1), "the owner's token")
	assert.Contains(t, s.cli("mcp", "--token", revoked.Secret).ends(1), "revoked")
	bridge := s.cli("mcp", "--token", o.issued.Secret)
	require.NoError(t, bridge.stdin.Close())
	assert.Empty(t, bridge.ends(0))
}

func TestMCPServerRepeatsMeanTheSameCall(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true}), t.Context()
		o := s.outsider(domain.TokenRequest{Name: "bot"})
		replies := make([]toolReply, 8)
		var racers sync.WaitGroup
		for i := range replies {
			racers.Go(func() { replies[i] = ask(o, domain.ToolMailSend, note("Once")) })
		}
		racers.Wait()
		first := replies[0]
		for _, reply := range replies {
			require.Equal(t, []string{"pending", string(first.Handle)}, []string{string(reply.Status), string(reply.Handle)})
		}
		assert.Len(t, must(s.api.ListRuns(ctx, domain.RunFilter{}).All())(t), 1)

		// One bridge lives through the crash.
		command := exec.CommandContext(ctx, binary, "mcp", "--data-dir", s.dir, "--wait", "0s")
		command.Env = []string{"COUNTERSIGN_TOKEN=" + o.issued.Secret}
		o = s.outsiderOn(o.issued, &mcp.CommandTransport{Command: command})
		s.server.kill()
		down := must(o.client.CallTool(ctx, &mcp.CallToolParams{Name: "mail_send", Arguments: note("Once")}))(t)
		assert.True(t, down.IsError)
		assert.Contains(t, down.Content[0].(*mcp.TextContent).Text, "not made: no server is running")
		s.start()
		assert.Equal(t, first.Handle, ask(o, domain.ToolMailSend, note("Once")).Handle)
		assert.Equal(t, refusedCall, ask(o, "countersign_finish", fields{}).Status)

		s.approve(s.proposal(first.proposalID()))
		o.settled(first)
		for range 2 {
			late := ask(o, domain.ToolMailSend, note("Once"))
			assert.Equal(t, []string{"done", string(first.Handle)}, []string{string(late.Status), string(late.Handle)})
			assert.Contains(t, late.Next, "not made again")
		}
		second := ask(o, "countersign_redo", first.named())
		require.NotEqual(t, first.Handle, second.Handle)
		assert.Equal(t, second.Handle, ask(o, "countersign_redo", first.named()).Handle)
		must(s.api.RejectProposal(ctx, second.proposalID(), domain.RejectRequest{Reason: "Once is enough."}))(t)
		rejected := ask(o, domain.ToolMailSend, note("Once"))
		assert.Equal(t, domain.CallDenied, rejected.Status)
		assert.Contains(t, rejected.Error.Message, "Once is enough.")

		assert.NotEqual(t, ask(o, domain.ToolMailSearch, fields{"query": "x"}).Handle, ask(o, domain.ToolMailSearch, fields{"query": "x"}).Handle, "a read is fresh")
		question := ask(o, domain.ToolAskOwner, fields{"question": "Which day?"})
		assert.Equal(t, s.url+"/runs/"+string(first.RunID), question.ApprovalURL)
		must(s.api.AnswerQuestion(ctx, must(s.api.GetCall(ctx, question.RunID, question.Handle, 0))(t).QuestionID, domain.AnswerRequest{Answer: "Friday"}))(t)
		assert.True(t, bytes.Contains(ask(o, domain.ToolAskOwner, fields{"question": "Which day?"}).Result, []byte("Friday")))

		lost := ask(o, domain.ToolMailSend, note("Lost"))
		s.gmail.ScriptSends(fakegmail.Drop())
		s.approve(s.proposal(lost.proposalID()))
		o.settled(lost)
		require.Equal(t, domain.CallDone, ask(o, "countersign_finish", fields{}).Status)
		for _, reply := range []toolReply{ask(o, domain.ToolMailSend, note("Lost")), ask(o, "countersign_redo", lost.named())} {
			assert.Equal(t, []string{"unknown", string(lost.Handle)}, []string{string(reply.Status), string(reply.Handle)})
			assert.Contains(t, reply.Next, "Never repeat")
		}
		assert.NotEqual(t, first.RunID, ask(o, domain.ToolMailSend, note("Once")).RunID, "a finished task is forgotten")
		assert.Len(t, s.sent(), 1)
	})
}

func TestMCPServerKeepsTheOwnersLimitsAndGrants(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{}), t.Context()
	o := s.outsider(domain.TokenRequest{Name: "bot"})
	search := func(o outsider) toolReply { return ask(o, domain.ToolMailSearch, fields{"query": "x"}) }
	stuck := func(o outsider, why domain.Reason) {
		t.Helper()
		for _, reply := range []toolReply{ask(o, "countersign_finish", fields{}), ask(o, "countersign_begin", fields{"title": "Afresh"}), search(o)} {
			assert.Equal(t, refusedCall, reply.Status)
		}
		assert.Contains(t, search(o).Error.Message, "paused ("+why+")")
	}

	grant := grantFor(domain.ToolMailSend, toAda)
	grant.Holder = domain.Holder(o.issued.ID)
	must(s.api.CreateGrant(ctx, grant))(t)
	s.receive("invoice", letter("ada", "Invoice", "When is it due?"))
	answer := note("Re: Invoice")
	answer.ReplyToID = "invoice"
	uncovered := s.proposal(ask(s.outsider(domain.TokenRequest{Name: "other"}), domain.ToolMailSend, answer).proposalID())
	require.Empty(t, uncovered.Warnings)
	assert.Equal(t, domain.ProposalPending, uncovered.Status, "the grant is another token's")
	must(s.api.RejectProposal(ctx, uncovered.ID, domain.RejectRequest{}))(t)
	first := ask(o, domain.ToolMailSend, answer)
	o.settled(first)
	assert.Equal(t, domain.CallDone, ask(o, domain.ToolMailSend, answer).Status)
	assert.Len(t, s.sent(), 1)

	assert.Contains(t, ask(o, "countersign_begin", fields{"title": "Another"}).Error.Message, "still open")
	toBob := note("Waiting")
	toBob.To = []string{"bob@example.org"}
	waiting := ask(o, domain.ToolMailSend, toBob)
	must(s.api.PauseRun(ctx, first.RunID))(t)
	stuck(o, domain.PauseOwner)
	assert.Contains(t, ask(o, "countersign_status", waiting.named()).Next, "paused")
	must(s.api.CancelRun(ctx, first.RunID))(t)
	assert.Contains(t, search(o).Error.Message, "cancelled")
	next := ask(o, "countersign_begin", fields{"title": "New work"})
	assert.Equal(t, next.RunID, search(o).RunID)
	assert.Equal(t, domain.CodeVoid, ask(o, domain.ToolMailSend, toBob).Error.Code)

	small := s.outsider(domain.TokenRequest{Name: "small", Budget: domain.Budget{Steps: 1}})
	run := search(small).run()
	stuck(small, domain.PauseBudget)
	must(s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{Budget: domain.Budget{Steps: 2}}))(t)
	assert.Equal(t, run.ID, search(small).RunID)
	assert.Equal(t, domain.CodeBudgetExhausted, search(small).Error.Code)
	stuck(small, domain.PauseBudget)
}

func TestMCPServerTakesARepeatAfterAnotherActionForANewOne(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		notes := fakemcp.New(t, "write")
		s := newSite(t, setup{database: database, env: []string{"NOTES_TOKEN=" + fakemcp.Token},
			config: fmt.Sprintf("mcp_servers: [{name: notes, url: %q, token_env: NOTES_TOKEN}]\n", notes.URL)})
		o := s.outsider(domain.TokenRequest{Name: "bot"})
		for _, text := range []string{"v1", "v2", "v1"} {
			reply := ask(o, "notes_write", fields{"text": text})
			require.Equal(t, domain.CallPending, reply.Status, text)
			s.approve(s.proposal(reply.proposalID()))
			o.settled(reply)
			assert.Equal(t, reply.Handle, ask(o, "notes_write", fields{"text": text}).Handle)
		}
		assert.Equal(t, 3, notes.Calls("write"))

		notes.FailNext("write", fakemcp.Drop)
		lost := s.proposal(ask(o, "notes_write", fields{"text": "v3"}).proposalID())
		s.approve(lost)
		s.outcome(lost, domain.ProposalUnknown)
		assert.Equal(t, []domain.WarningCode{domain.WarnUnknownOutcome}, warningCodes(s.proposal(ask(o, "notes_write", fields{"text": "v4"}).proposalID())))
	})
}

func TestMCPServerProposesNoMailAgainThatIsOnlyPolled(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	o := s.outsider(domain.TokenRequest{Name: "bot"})
	sent, rejected := ask(o, domain.ToolMailSend, note("One")), ask(o, domain.ToolMailSend, note("Two"))
	s.approve(s.proposal(sent.proposalID()))
	must(s.api.RejectProposal(t.Context(), rejected.proposalID(), domain.RejectRequest{}))(t)
	o.settled(sent)
	o.settled(rejected)
	ask(o, domain.ToolMailSend, note("Three"))
	assert.Equal(t, sent.Handle, ask(o, domain.ToolMailSend, note("One")).Handle)
	assert.Equal(t, rejected.Handle, ask(o, domain.ToolMailSend, note("Two")).Handle)
}

func TestAnAgentAtMCPForgetsNothingByEndingItsTask(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	s.receive("code", letter("code", "Your sign-in code", "Use 482913 to sign in."))
	o := s.outsider(domain.TokenRequest{Name: "bot"})
	ask(o, domain.ToolMailRead, fields{"id": "code"})
	ask(o, "countersign_finish", fields{})
	later := s.proposal(ask(o, domain.ToolMailSend, note("482913")).proposalID())
	require.Len(t, later.Provenance.Unshared, 1)
	assert.Contains(t, later.Provenance.Unshared[0].Source, "Your sign-in code")

	other := s.outsider(domain.TokenRequest{Name: "another"})
	assert.Empty(t, s.proposal(ask(other, domain.ToolMailSend, note("Hello")).proposalID()).Provenance.Unshared)
}
