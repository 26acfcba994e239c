package api

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
)

func (m mcpAgent) list(ctx context.Context) (mcp.Result, error) {
	tools, err := m.control.MCPTools(ctx, m.caller)
	if err != nil {
		return nil, m.protocolError(ctx, jsonrpc.CodeInternalError, err)
	}
	list := &mcp.ListToolsResult{Cacheable: mcp.Cacheable{CacheScope: "private"}}
	for _, tool := range tools {
		if ownToolNamed(string(tool.Name)) != nil {
			continue
		}
		described, err := describeTool(tool)
		if err != nil {
			return nil, m.protocolError(ctx, jsonrpc.CodeInternalError, err)
		}
		list.Tools = append(list.Tools, described)
	}
	for _, own := range ownTools {
		list.Tools = append(list.Tools, &mcp.Tool{Name: own.name, Description: own.description, InputSchema: json.RawMessage(own.schema), Annotations: &own.hints})
	}
	return list, nil
}

func describeTool(tool domain.Tool) (*mcp.Tool, error) {
	var schema map[string]json.RawMessage
	if err := json.Unmarshal(tool.Schema, &schema); err != nil {
		return nil, err
	}
	// Arguments are always an object, and clients refuse the whole list if one schema does not say so.
	schema["type"] = json.RawMessage(`"object"`)
	if tool.Class.HasEffect() {
		tool.Description += "\n\nThis may wait for the owner's approval, and then returns a handle."
	}
	closed := slices.Contains([]domain.ToolName{domain.ToolAskOwner, domain.ToolDocumentRead}, tool.Name)
	return &mcp.Tool{Name: string(tool.Name), Description: tool.Description, InputSchema: schema, Annotations: &mcp.ToolAnnotations{
		ReadOnlyHint: !tool.Class.HasEffect(), IdempotentHint: tool.Idempotent, OpenWorldHint: new(!closed),
		DestructiveHint: new(tool.Class.HasEffect() && tool.Class != domain.ClassReversibleWrite)}}, nil
}

// call gives a refusal as the tool's result, where the model sees it and can mend its call.
func (m mcpAgent) call(ctx context.Context, params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	var reply mcpReply
	var err error
	if own := ownToolNamed(params.Name); own != nil {
		reply, err = own.serve(ctx, m, params.Arguments)
	} else {
		reply, err = m.callReply(m.control.MCPSubmit(ctx, m.caller, domain.CallRequest{Tool: domain.ToolName(params.Name), Arguments: params.Arguments}, m.wait))
	}
	if domain.CodeOf(err) == domain.CodeUnknownTool {
		return nil, m.protocolError(ctx, jsonrpc.CodeInvalidParams, err)
	}
	// These can also come after the call was made, so they must not read as a refusal.
	if domain.AsError(err).Unexpected() || domain.CodeOf(err) == domain.CodeUnauthenticated {
		return nil, m.protocolError(ctx, jsonrpc.CodeInternalError, err)
	}
	if err != nil {
		reply = mcpReply{Status: mcpRefused, Next: "Nothing was done. The error says why.", Error: domain.AsError(err)}
	}
	return reply.result()
}

func (m mcpAgent) protocolError(ctx context.Context, code int64, err error) error {
	return &jsonrpc.Error{Code: code, Message: problemFor(ctx, "mcp", m.caller, err).Detail}
}
