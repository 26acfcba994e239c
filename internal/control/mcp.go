package control

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/oauth"
	"github.com/countersign/countersign/internal/store"
)

// AuthenticateAgent returns whoever holds an agent token, or an app's access token. A person's credential does not belong in an agent's settings.
func (c *Control) AuthenticateAgent(ctx context.Context, secret string) (domain.Caller, error) {
	if oauth.TokenOf(secret) != "" {
		return c.authenticateApp(ctx, secret)
	}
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

// MCPSubmit makes a call in one of the token's MCP runs, unless it repeats an earlier call, and waits until it has been served.
func (c *Control) MCPSubmit(ctx context.Context, caller domain.Caller, request domain.CallRequest) (_ domain.MCPCall, err error) {
	if !slices.Contains(c.catalog(caller).Names(), request.Tool) {
		return domain.MCPCall{}, domain.UnknownTool("name", request.Tool, c.mcpToolNames(caller))
	}
	named, err := takeTask(&request)
	if err != nil {
		return domain.MCPCall{}, err
	}
	if err := c.catalog(caller).TakeExplanation(&request); err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpSubmit(ctx, caller, named, request, nil)
}

// takeTask takes the name of a run out of a call's arguments, and leaves them in their canonical form.
func takeTask(request *domain.CallRequest) (named domain.RunID, err error) {
	if request.Arguments, err = domain.CanonicalArguments(request.Arguments); err != nil {
		return "", err
	}
	fields, err := connector.Decode[map[string]json.RawMessage](request.Arguments)
	if err != nil || fields[domain.MCPTaskArgument] == nil {
		return "", err
	}
	if json.Unmarshal(fields[domain.MCPTaskArgument], &named) != nil {
		return "", domain.Invalidf(domain.MCPTaskArgument, "must be text")
	}
	delete(fields, domain.MCPTaskArgument)
	request.Arguments, err = domain.Canonical(fields)
	return named, err
}

// MCPRedo makes a finished call again, by default in its own run if that is open. If it is asked twice for one action, it makes one call.
func (c *Control) MCPRedo(ctx context.Context, caller domain.Caller, named domain.RunID, handle domain.CallID) (domain.MCPCall, error) {
	call, err := c.mcpCall(ctx, caller, handle)
	if err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpSubmit(ctx, caller, named, call.CallRequest, call)
}

// MCPStatus says how a call stands, in any of the token's MCP runs.
func (c *Control) MCPStatus(ctx context.Context, caller domain.Caller, handle domain.CallID) (domain.MCPCall, error) {
	call, err := c.mcpCall(ctx, caller, handle)
	if err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpServed(ctx, caller, call.RunID, call.ID)
}

// MCPWithdraw takes back an action that MCPStatus has found, unless it has been claimed.
func (c *Control) MCPWithdraw(ctx context.Context, caller domain.Caller, call *domain.Call) (domain.MCPCall, error) {
	if _, err := c.withdraw(ctx, caller, call); err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpRead(ctx, caller, call.ID)
}

func (c *Control) mcpCall(ctx context.Context, caller domain.Caller, handle domain.CallID) (*domain.Call, error) {
	if err := domain.Require("handle", string(handle), domain.CheckLine); err != nil {
		return nil, err
	}
	return c.Store.MCPCall(ctx, caller.Token, handle)
}

func (c *Control) mcpSubmit(ctx context.Context, caller domain.Caller, named domain.RunID, request domain.CallRequest, redo *domain.Call) (domain.MCPCall, error) {
	if err := c.checkCall(caller, &request); err != nil {
		return domain.MCPCall{}, err
	}
	redo = cmp.Or(redo, new(domain.Call))
	var run domain.RunID
	var id domain.CallID
	var repeated bool
	if err := c.inMCPTask(ctx, caller, func(task *mcpTask) error {
		if named == "" && slices.ContainsFunc(task.current, func(run domain.Run) bool { return run.ID == redo.RunID }) {
			named = redo.RunID
		}
		if err := task.choose(ctx, named); err != nil {
			return err
		}
		if task.run != nil {
			run = task.run.Run.ID
		}
		twin, err := task.tx.MCPTwin(ctx, caller.Token, run, request.Fingerprint())
		actedSince := false
		if err == nil {
			actedSince, err = task.tx.MCPActedSince(ctx, caller.Token, run, twin)
		}
		switch {
		// Asked twice to redo one call, it makes one.
		case err == nil && twin.AnswersRepeat(redo.ID, actedSince && redo.ID == ""):
			run, id, repeated = twin.RunID, twin.ID, true
			return nil
		case err != nil && domain.CodeOf(err) != domain.CodeNotFound:
			return err
		}
		return c.inOpenTask(ctx, task, named != "", func(tx *store.RunTx) (err error) {
			run = tx.Run.ID
			id, err = c.submit(ctx, tx, caller, request)
			return err
		})
	}); err != nil {
		return domain.MCPCall{}, err
	}
	outcome, err := c.mcpServed(ctx, caller, run, id)
	outcome.Repeated = repeated
	return outcome, err
}

// mcpServed gives the workflow its usual time to serve a call, however short the wait for the owner.
func (c *Control) mcpServed(ctx context.Context, caller domain.Caller, run domain.RunID, id domain.CallID) (domain.MCPCall, error) {
	if _, err := c.awaitCall(ctx, caller, run, id, answerTimeout, served); err != nil {
		return domain.MCPCall{}, err
	}
	return c.mcpRead(ctx, caller, id)
}

// mcpRead checks the token again, since the request may have been waiting for a long time.
func (c *Control) mcpRead(ctx context.Context, caller domain.Caller, id domain.CallID) (domain.MCPCall, error) {
	outcome, err := c.Store.MCPStanding(ctx, id)
	if err != nil {
		return outcome, err
	}
	return outcome, c.Store.Confirm(ctx, caller)
}

// mcpHeartbeat is the longest that a client which asks for progress goes without a line of it.
const mcpHeartbeat = 5 * time.Second

// MCPAwait waits until a call is over, or until a time. It reports how the call stands at first, at each change, every few seconds and at the end.
func (c *Control) MCPAwait(ctx context.Context, caller domain.Caller, outcome domain.MCPCall, until time.Time, report func(domain.MCPCall)) (domain.MCPCall, error) {
	for {
		if report(outcome); outcome.Over() || !time.Now().Before(until) {
			return outcome, nil
		}
		select {
		case <-c.shutdown.waitsEnded():
			return outcome, nil
		default:
		}
		was := outcome
		now, err := await(ctx, c, was.Run.ID, min(mcpHeartbeat, time.Until(until)),
			func() (domain.MCPCall, error) { return c.mcpRead(ctx, caller, was.Call.ID) },
			func(now domain.MCPCall) bool { return now.Over() || now.AsksOwner != was.AsksOwner })
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return outcome, err
		}
		now.Repeated = was.Repeated
		outcome = now
	}
}
