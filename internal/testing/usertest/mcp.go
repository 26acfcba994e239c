package usertest

import (
	"encoding/json"
	"path"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// Outsider is an outside agent at /mcp, on the Go SDK. Its User is the person who issued its token.
type Outsider struct {
	*User
	Issued domain.IssuedToken
	Client *mcp.ClientSession
}

// ToolReply is what an outside agent is told.
type ToolReply struct {
	Status      domain.CallStatus
	Next        string
	Handle      domain.CallID
	Repeated    bool
	ApprovalURL string       `json:"approval_url"`
	RunID       domain.RunID `json:"run_id"`
	Error       domain.Error
	Result      json.RawMessage
}

// CallRefused is the status of a call that was not made.
const CallRefused domain.CallStatus = "refused"

// Run returns the run that the call is in.
func (r ToolReply) Run() domain.Run { return domain.Run{ID: r.RunID} }

// ProposalID returns the proposal that the call waits on.
func (r ToolReply) ProposalID() domain.ProposalID { return domain.ProposalID(path.Base(r.ApprovalURL)) }

// Named returns the arguments that name this call to another tool.
func (r ToolReply) Named() map[string]string { return map[string]string{"handle": string(r.Handle)} }

// Outsider connects a new token to /mcp. Its calls do not wait for the owner.
func (u *User) Outsider(request domain.TokenRequest) Outsider {
	u.T.Helper()
	issued := storetest.Must(u.API.CreateToken(u.T.Context(), request))(u.T)
	endpoint, authorized := client.New(u.URL, issued.Secret).MCP()
	return u.OutsiderOn(issued, &mcp.StreamableClientTransport{Endpoint: endpoint + "?wait=0s", HTTPClient: authorized})
}

// OutsiderOn connects a token through any transport.
func (u *User) OutsiderOn(issued domain.IssuedToken, transport mcp.Transport) Outsider {
	u.T.Helper()
	session := storetest.Must(mcp.NewClient(&mcp.Implementation{Name: "outsider"}, nil).Connect(u.T.Context(), transport, nil))(u.T)
	u.T.Cleanup(func() { _ = session.Close() })
	return Outsider{u, issued, session}
}

// Ask calls a tool, and waits until the call has been served.
func Ask[Arguments any](o Outsider, tool domain.ToolName, arguments Arguments) (reply ToolReply) {
	o.T.Helper()
	result := storetest.Must(o.Client.CallTool(o.T.Context(), &mcp.CallToolParams{Name: string(tool), Arguments: arguments}))(o.T)
	text := result.Content[0].(*mcp.TextContent).Text
	require.NoError(o.T, json.Unmarshal([]byte(text), &reply), text)
	require.Equal(o.T, reply.Status.Finished() && reply.Status != domain.CallDone, result.IsError, text)
	if reply.Status == domain.CallRunning {
		return Ask(o, "countersign_status", reply.Named())
	}
	return reply
}

// Settled waits until a call has an outcome, without telling the agent.
func (o Outsider) Settled(reply ToolReply) {
	o.T.Helper()
	require.True(o.T, storetest.Must(o.API.GetCall(o.T.Context(), reply.RunID, reply.Handle, Patience))(o.T).Status.Finished())
}
