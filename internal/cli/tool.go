package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func toolCommand() *cobra.Command {
	return parentCommand("tool", "List the tools, or show one",
		listCommand("List the tools, with their classes", func(ctx context.Context, c *console, _ []string) error {
			return listAsTable(c, c.api.ListTools(ctx), "", []string{"TOOL", "CLASS", "AVAILABLE", "NOTES"}, toolRow)
		}),
		clientCommand("show TOOL", "Show a tool, with its schema", showTool),
		clientCommand("hints SERVER", "Show the tools that an MCP server calls read-only, and the line of config that accepts them", showHints))
}

func showHints(ctx context.Context, c *console, args []string) error {
	tools, err := c.api.ListTools(ctx).All()
	if err != nil {
		return err
	}
	hinted := display.Hinted(tools, args[0])
	if len(hinted) == 0 {
		return fmt.Errorf("no MCP server %q has given you a tool with a read-only hint that the config leaves open; see: %s", args[0], c.commandLine("tool list"))
	}
	return report(c, hinted, func() {
		for _, tool := range hinted {
			c.say("Tool %s: %s", tool.Name, display.HintState(tool))
			c.field("Description", tool.Description)
			c.field("Schema", string(tool.Schema))
			c.blank()
		}
		c.say("Nothing can check that these only read. To let each run without approval until its definition changes, put this line under %s in countersign.yaml, without any tool that you doubt, and restart the server:", args[0])
		c.blank()
		c.verbatim(display.AcceptLine(hinted))
	})
}

func showTool(ctx context.Context, c *console, args []string) error {
	for tool, err := range c.api.ListTools(ctx) {
		if err != nil {
			return err
		}
		if string(tool.Name) == args[0] {
			return report(c, tool, func() { c.showTool(tool) })
		}
	}
	return fmt.Errorf("there is no tool %q; see: %s", args[0], c.commandLine("tool list"))
}

func toolRow(tool domain.Tool) []string {
	return []string{string(tool.Name), string(tool.Class), available(tool), toolNotes(tool)}
}

func (c *console) showTool(tool domain.Tool) {
	c.say("Tool %s", tool.Name)
	c.field("Class", string(tool.Class))
	c.field("Available", available(tool))
	c.field("Notes", toolNotes(tool))
	c.field("Description", tool.Description)
	c.field("Schema", indented(tool.Schema))
}

func available(tool domain.Tool) string {
	if tool.Available {
		return "yes"
	}
	return "no"
}

func toolNotes(tool domain.Tool) string {
	notes := []string{display.Gist(tool.Reason, gistLength), ifSet("unclassified, and its server suggests %s", tool.SuggestedClass), ifSet("undone by %s", tool.UndoneBy),
		ifSet("not a plain read: it %s", display.IndirectUse(tool.Name))}
	if tool.PinOutdated || !tool.Class.HasEffect() {
		notes = append(notes, display.HintState(tool))
	}
	if tool.Executor == domain.ExecutorCaller {
		notes = append(notes, "carried out by its caller")
	}
	if tool.Idempotent {
		notes = append(notes, "tried again if cut off")
	}
	return joined(notes...)
}

// callOptions are the flags of call.
type callOptions struct {
	domain.CallRequest
	wait bool
}

func callCommand() *cobra.Command {
	o := &callOptions{}
	command := clientCommand("call TOOL [ARGUMENTS]", "Call one tool, in a run of its own", o.run)
	command.Flags().StringVar(&o.Key, "key", "", "a `name` for the deed; repeating it gets the first outcome (default: a random one)")
	command.Flags().StringVar(&o.Reason, "reason", "", "why; the owner reads this")
	command.Flags().BoolVar(&o.wait, "wait", false, "wait for the owner's decision")
	return command
}

func (o *callOptions) run(ctx context.Context, c *console, args []string) (err error) {
	o.Tool, o.Key = domain.ToolName(args[0]), cmp.Or(o.Key, rand.Text())
	if o.Arguments, err = c.jsonArgument(ctx, "arguments", args[1:]); err != nil {
		return err
	}
	run, call, err := c.api.SubmitAlone(ctx, o.CallRequest)
	c.waitForServer = true
	for err == nil && !call.Claimable && (call.Status == domain.CallRunning || o.wait && !call.Status.Finished()) {
		id, wait := call.ID, time.Second
		if o.wait {
			wait = time.Minute
		}
		call, err = withRetry(ctx, c, func() (domain.Call, error) { return c.api.GetCall(ctx, run, id, wait) })
	}
	if err != nil {
		return err
	}
	if call.Status.Finished() {
		_, _ = c.api.FinishRun(ctx, run, domain.FinishRequest{}) // It may have ended, and the outcome stands either way.
	}
	if err := report(c, call, func() { c.showCall(call) }); err != nil || call.Error == nil {
		return err
	}
	return fmt.Errorf("the call is %s: %w", call.Status, call.Error)
}

func (c *console) showCall(call domain.Call) {
	switch {
	case call.Status == domain.CallDone:
		c.block(indented(call.Result))
	case call.Status.Finished():
	case call.Claimable:
		c.say("It is approved, and yours to carry out:")
		c.suggest("claim %s", call.ProposalID)
	case call.QuestionID != "":
		c.say("It waits for the owner's answer:")
		c.suggest("answer %s", call.QuestionID)
	default:
		c.say("It waits for approval, or is being carried out:")
		c.suggest("approve %s", call.ProposalID)
	}
	if !call.Status.Finished() {
		c.say("For the outcome, repeat this command with --wait --key %s", shellWord(call.Key))
	}
}

func claimCommand() *cobra.Command {
	return clientCommand("claim PROPOSAL", "Take, once, the approved arguments of a call that you carry out", withRecord((*console).findProposal, func(ctx context.Context, c *console, proposal domain.Proposal) error {
		claimed, err := c.api.ClaimProposal(ctx, proposal.ID)
		if err != nil {
			return err
		}
		return report(c, claimed, func() {
			c.say("Carry out %s once, with exactly these arguments:", claimed.Tool)
			c.showAction(domain.Action{Arguments: claimed.Arguments})
			c.say("Its outcome is unknown unless you report by %s. Say failed only if nothing happened:", timeText(claimed.ReportBy))
			c.suggest("report %s executed", proposal.ID)
			c.suggest("report %s failed", proposal.ID)
		})
	}))
}

func reportCommand() *cobra.Command {
	return clientCommand("report PROPOSAL executed|failed [RESULT]", "Say what became of a call that you claimed", func(ctx context.Context, c *console, args []string) error {
		result, err := c.jsonArgument(ctx, "result", args[2:])
		if err != nil {
			return err
		}
		proposal, err := c.findProposal(ctx, args[0])
		if err != nil {
			return err
		}
		if proposal, err = c.api.ReportProposal(ctx, proposal.ID, domain.ReportRequest{Outcome: domain.ProposalStatus(args[1]), Result: result}); err != nil {
			return err
		}
		return report(c, proposal, func() { c.say("Recorded your report. Proposal %s is %s.", proposal.ID, proposal.Status) })
	})
}
