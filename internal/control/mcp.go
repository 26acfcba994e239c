package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

// AuthenticateAgent returns whoever holds an agent token. A person's credential does not belong in an agent's settings.
func (c *Control) AuthenticateAgent(ctx context.Context, secret string) (domain.Caller, error) {
	if holder, err := c.Store.Caller(ctx, secret); err == nil && holder.Role != domain.TokenAgent {
		return domain.Caller{}, domain.Errorf(domain.CodeForbidden,
			"this is the owner's credential, with which an agent could approve its own actions; make an agent token with: countersign token create NAME")
	}
	return c.Authenticate(ctx, domain.TokenAPI, secret)
}

// MCPTools describes the tools that a token can use over MCP, with room in each action for an explanation.
func (c *Control) MCPTools(ctx context.Context, caller domain.Caller) (tools []domain.Tool, err error) {
	names := c.mcpToolNames(caller)
	for _, tool := range c.catalog(caller).Describe(ctx, caller.Owner) {
		if slices.Contains(names, tool.Name) {
			if tool.Schema, err = connector.WithExplanation(tool.Class, tool.Schema); err != nil {
				return nil, err
			}
			tools = append(tools, tool)
		}
	}
	return tools, nil
}

// mcpToolNames leaves out the tools that a caller carries out, since MCP has no way to claim a call.
func (c *Control) mcpToolNames(caller domain.Caller) []domain.ToolName {
	offer := c.offer(caller)
	return slices.DeleteFunc(append([]domain.ToolName{}, offer.Tools...), func(tool domain.ToolName) bool {
		return !caller.MayUse(tool) || slices.Contains(offer.Claimed, tool)
	})
}

// MCPSubmit makes a call in the token's MCP run, unless an earlier call stands for it, and waits for the outcome.
func (c *Control) MCPSubmit(ctx context.Context, caller domain.Caller, request domain.CallRequest, wait time.Duration) (_ domain.MCPCall, err error) {
	if !slices.Contains(c.catalog(caller).Names(), request.Tool) {
		return domain.MCPCall{}, domain.UnknownTool("name", request.Tool, c.mcpToolNames(caller))
	}
	if request.Arguments, err = domain.CanonicalArguments(request.Arguments); err != nil {
		return domain.MCPCall{}, err
	}
	if err := c.catalog(caller).TakeExplanation(&request); err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpSubmit(ctx, caller, request, "", wait)
}

// MCPRedo makes a settled call anew. Asked twice for one action, it makes one call.
func (c *Control) MCPRedo(ctx context.Context, caller domain.Caller, handle domain.CallID, wait time.Duration) (domain.MCPCall, error) {
	call, err := c.mcpCall(ctx, caller, handle)
	if err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpSubmit(ctx, caller, call.CallRequest, handle, wait)
}

// MCPStatus waits for the outcome of a call in any of the token's MCP runs.
func (c *Control) MCPStatus(ctx context.Context, caller domain.Caller, handle domain.CallID, wait time.Duration) (domain.MCPCall, error) {
	call, err := c.mcpCall(ctx, caller, handle)
	if err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpAwait(ctx, caller, call.RunID, handle, wait)
}

func (c *Control) mcpCall(ctx context.Context, caller domain.Caller, handle domain.CallID) (*domain.Call, error) {
	if err := domain.Require("handle", string(handle), domain.CheckLine); err != nil {
		return nil, err
	}
	return c.Store.MCPCall(ctx, caller.Token, handle)
}

func (c *Control) mcpSubmit(ctx context.Context, caller domain.Caller, request domain.CallRequest, redo domain.CallID, wait time.Duration) (domain.MCPCall, error) {
	arguments, err := c.catalog(caller).Accept(request.Tool, request.Arguments)
	if err := cmp.Or(err, request.Check()); err != nil {
		return domain.MCPCall{}, err
	}
	request.Arguments = arguments
	var run domain.RunID
	var id domain.CallID
	var repeated bool
	if err := c.inMCPRun(ctx, caller, func(task *mcpTask) error {
		twin, err := task.tx.MCPTwin(ctx, caller.Token, request.Fingerprint())
		actedSince := false
		if err == nil {
			actedSince, err = task.tx.MCPActedSince(ctx, caller.Token, twin)
		}
		switch {
		// Asked twice to redo one call, it makes one.
		case err == nil && twin.AnswersRepeat(redo, actedSince && redo == ""):
			run, id, repeated = twin.RunID, twin.ID, true
			return nil
		case err != nil && domain.CodeOf(err) != domain.CodeNotFound:
			return err
		}
		return c.inOpenTask(ctx, caller, task, func(tx *store.RunTx) (err error) {
			run = tx.Run.ID
			id, err = c.submit(ctx, tx, caller, request)
			return err
		})
	}); err != nil {
		return domain.MCPCall{}, err
	}
	outcome, err := c.mcpAwait(ctx, caller, run, id, wait)
	outcome.Repeated = repeated
	return outcome, err
}

// mcpAwait gives the workflow its usual time to serve the call, however short the wait for the owner.
func (c *Control) mcpAwait(ctx context.Context, caller domain.Caller, run domain.RunID, id domain.CallID, wait time.Duration) (outcome domain.MCPCall, err error) {
	until := time.Now().Add(wait)
	if _, err := c.awaitCall(ctx, caller, run, id, answerTimeout, served); err != nil {
		return outcome, err
	}
	if outcome.Call, err = c.Call(ctx, caller, run, id, time.Until(until)); err != nil {
		return outcome, err
	}
	outcome.Run, err = c.Run(ctx, caller, run)
	return outcome, cmp.Or(err, c.Store.Confirm(ctx, caller))
}
