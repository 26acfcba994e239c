package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
)

// An owner may take hours. This file works out which of the protocol's means a client has for that, and uses them.

// How long a call waits by default. Common clients and proxies give up after a minute, and many do so in spite of progress.
const (
	// defaultMCPWait is how long /mcp holds a call that needs the owner, unless the client sets `wait`.
	defaultMCPWait = 20 * time.Second
	// progressMCPWait is how long it holds one for a client that asks for progress.
	progressMCPWait = 50 * time.Second
)

// mcpWait returns how long a call waits for the owner. It is given in the address, which is the one setting that every client has.
func mcpWait(query url.Values, progress bool) (time.Duration, error) {
	if !query.Has("wait") {
		if progress {
			return progressMCPWait, nil
		}
		return defaultMCPWait, nil
	}
	wait, err := domain.ParseDuration(query.Get("wait"))
	if err != nil || wait < 0 || wait > domain.MaxMCPWait {
		return 0, domain.Invalidf("wait", "must be a time from 0s to %v, such as 45s", domain.MaxMCPWait)
	}
	return wait, nil
}

// The two versions of the protocol that have tasks and links. The first has a handshake, and tasks in its core. From the second
// on, each request says what its client can do, and tasks are an extension.
const (
	handshakeVersion = "2025-11-25"
	statelessVersion = "2026-07-28"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// linkSession begins the session id of a client that said in its handshake that it can open a link. The id is all that is kept of that.
	linkSession = "links."
)

// mcpMeans is what one request says of its client's means.
type mcpMeans struct {
	version string
	// progress is the token for notifications, if any are wanted.
	progress json.RawMessage
	// task is set if a task may be the answer, and link if the client can offer its user a page.
	task, link bool
}

func (m mcpMeans) stateless() bool { return m.version >= statelessVersion }

// streams reports whether anything may be sent ahead of the reply.
func (m mcpMeans) streams() bool { return m.progress != nil || m.link && !m.stateless() }

// readMeans reads the body itself, since the SDK knows nothing of tasks, and is told whether to stream before it reads anything.
func readMeans(request *http.Request, body []byte, reply http.Header) mcpMeans {
	type capabilities struct {
		Elicitation struct{ URL *struct{} }
		Extensions  map[string]json.RawMessage
	}
	var message struct {
		Method string
		Params struct {
			Task         *struct{}
			Capabilities capabilities
			Meta         struct {
				Progress     *json.RawMessage `json:"progressToken"`
				Capabilities capabilities     `json:"io.modelcontextprotocol/clientCapabilities"`
			} `json:"_meta"`
		}
	}
	_ = json.Unmarshal(body, &message) // What is wrong with it is the SDK's to say.
	means, params, calls := mcpMeans{version: request.Header.Get("Mcp-Protocol-Version")}, message.Params, message.Method == "tools/call"
	if calls && params.Meta.Progress != nil {
		means.progress = *params.Meta.Progress
	}
	switch {
	case means.stateless():
		means.task, means.link = params.Meta.Capabilities.Extensions[tasksExtension] != nil, params.Meta.Capabilities.Elicitation.URL != nil
	case message.Method == "initialize" && params.Capabilities.Elicitation.URL != nil:
		reply.Set(sessionHeader, linkSession+rand.Text())
	case calls && means.version == handshakeVersion:
		means.task, means.link = params.Task != nil, strings.HasPrefix(request.Header.Get(sessionHeader), linkSession)
	}
	return means
}

// follow answers a request that has become a call: with a link for the client's user, with a task, or by waiting for a while.
func (m mcpAgent) follow(ctx context.Context, params *mcp.CallToolParamsRaw, outcome domain.MCPCall, report func(string)) (_ mcp.Result, err error) {
	if m.link && outcome.AsksOwner && !outcome.Repeated && params.Name != statusTool && params.RequestState == "" {
		if m.stateless() {
			return m.linkResult(outcome)
		}
		if err := m.sendLink(outcome); err != nil {
			return nil, err
		}
	}
	if m.task && (!m.stateless() || !outcome.Over()) {
		return m.newTask(outcome), nil
	}
	// Whoever has turned the link down will not decide in the next few seconds.
	if answer, _ := params.InputResponses[linkRequest].(*mcp.ElicitResult); answer == nil || answer.Action == "accept" {
		outcome, err = m.control.MCPAwait(ctx, m.caller, outcome, m.until, func(now domain.MCPCall) { report(m.standing(now)) })
	}
	if err != nil {
		return nil, m.protocolError(ctx, err)
	}
	return m.callResult(ctx, outcome)
}

// reporter returns a function that sends a line of progress, if the client wants any.
func (m mcpAgent) reporter(ctx context.Context, session *mcp.ServerSession) func(string) {
	count := 0.0
	return func(message string) {
		if count++; m.progress != nil {
			// A client that has left is noticed through the request's context.
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: m.progress, Progress: count, Message: message})
		}
	}
}

// standing says in one line, for a person, how a call stands.
func (m mcpAgent) standing(outcome domain.MCPCall) string {
	switch call, run := outcome.Call, outcome.Run; {
	case call.Status == domain.CallUnknown:
		return "It may or may not have happened: " + m.approvalURL(call)
	case call.Status.Finished():
		return "The call is " + string(call.Status)
	case call.Scheduled():
		return "Approved, and scheduled"
	case run.Status == domain.RunPaused:
		return "Paused until the owner resumes it: " + m.runURL(run.ID)
	case outcome.AsksOwner && call.QuestionID != "":
		return "Waiting for an answer: " + m.approvalURL(call)
	case outcome.AsksOwner:
		return "Waiting for approval: " + m.approvalURL(call)
	case run.Reason == domain.WaitOutage || run.Reason == domain.WaitHeld:
		return "Waiting for " + run.Delay.Service + ", which is failing"
	case call.ProposalID != "":
		return "Approved, and being carried out"
	default:
		return "Working"
	}
}

// linkRequest names the one input that a client is ever asked for. Its answer decides nothing: only the page can.
const linkRequest = "approval"

func (m mcpAgent) linkParams(outcome domain.MCPCall) *mcp.ElicitParams {
	message := fmt.Sprintf("A call of %s waits for approval. Open it in Countersign to decide.", outcome.Call.Tool)
	if outcome.Call.QuestionID != "" {
		message = "Your agent has a question. Open it in Countersign to answer."
	}
	return &mcp.ElicitParams{Mode: "url", Message: message, URL: m.approvalURL(outcome.Call)}
}

// linkResult has the client offer the link, and then send its request again with the handle as its state.
// The state needs no seal, since a handle is looked up only among the token's own calls.
func (m mcpAgent) linkResult(outcome domain.MCPCall) (mcp.Result, error) {
	result, err := toolResult("input_required")
	result.InputRequests, result.RequestState = mcp.InputRequestMap{linkRequest: m.linkParams(outcome)}, string(outcome.Call.ID)
	return result, err
}

// sendLink writes a request into the reply's stream, as the SDK will not without a session. No answer is awaited, so any process can take that.
func (m mcpAgent) sendLink(outcome domain.MCPCall) error {
	params := m.linkParams(outcome)
	params.ElicitationID = string(outcome.Call.ID)
	message, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": params.ElicitationID, "method": "elicitation/create", "params": params})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(m.stream, "event: message\ndata: %s\n\n", message); err != nil {
		return err
	}
	return http.NewResponseController(m.stream).Flush()
}
