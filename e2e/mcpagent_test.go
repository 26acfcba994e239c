package e2e

import (
	"encoding/json"
	"path"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// outsider is an outside agent, on the Go SDK.
type outsider struct {
	*site
	issued domain.IssuedToken
	client *mcp.ClientSession
}

// toolReply is what an outside agent is told.
type toolReply struct {
	Status      domain.CallStatus
	Next        string
	Handle      domain.CallID
	Repeated    bool
	ApprovalURL string       `json:"approval_url"`
	RunID       domain.RunID `json:"run_id"`
	Error       domain.Error
	Result      json.RawMessage
}

const refusedCall domain.CallStatus = "refused"

func (r toolReply) run() domain.Run               { return domain.Run{ID: r.RunID} }
func (r toolReply) proposalID() domain.ProposalID { return domain.ProposalID(path.Base(r.ApprovalURL)) }
func (r toolReply) named() fields                 { return fields{"handle": string(r.Handle)} }

// outsider connects a new token to /mcp. Its calls do not wait for the owner.
func (s *site) outsider(request domain.TokenRequest) outsider {
	s.t.Helper()
	issued := must(s.api.CreateToken(s.t.Context(), request))(s.t)
	endpoint, authorized := client.New(s.url, issued.Secret).MCP()
	return s.outsiderOn(issued, &mcp.StreamableClientTransport{Endpoint: endpoint + "?wait=0s", HTTPClient: authorized})
}

func (s *site) outsiderOn(issued domain.IssuedToken, transport mcp.Transport) outsider {
	s.t.Helper()
	session := must(mcp.NewClient(&mcp.Implementation{Name: "outsider"}, nil).Connect(s.t.Context(), transport, nil))(s.t)
	s.t.Cleanup(func() { _ = session.Close() })
	return outsider{s, issued, session}
}

// ask calls a tool, and waits until the call has been served.
func ask[Arguments any](o outsider, tool domain.ToolName, arguments Arguments) (reply toolReply) {
	o.t.Helper()
	result := must(o.client.CallTool(o.t.Context(), &mcp.CallToolParams{Name: string(tool), Arguments: arguments}))(o.t)
	text := result.Content[0].(*mcp.TextContent).Text
	require.NoError(o.t, json.Unmarshal([]byte(text), &reply), text)
	require.Equal(o.t, reply.Status.Finished() && reply.Status != domain.CallDone, result.IsError, text)
	if reply.Status == domain.CallRunning {
		return ask(o, "countersign_status", reply.named())
	}
	return reply
}

// settled waits until a call has an outcome, without telling the agent.
func (o outsider) settled(reply toolReply) {
	o.t.Helper()
	require.True(o.t, must(o.api.GetCall(o.t.Context(), reply.RunID, reply.Handle, patience))(o.t).Status.Finished())
}
