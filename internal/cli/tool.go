package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func toolCommand() *cobra.Command {
	return parentCommand("tool", "List the tools, or show one",
		listCommand("List the tools, with their classes", func(ctx context.Context, c *console, _ []string) error {
			return listed(c, c.api.ListTools(ctx), c.showTools)
		}),
		clientCommand("show TOOL", "Show a tool, with its schema", showTool))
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

func (c *console) showTools(tools []domain.Tool) {
	rows := [][]string{{"TOOL", "CLASS", "AVAILABLE", "NOTES"}}
	for _, tool := range tools {
		rows = append(rows, []string{string(tool.Name), string(tool.Class), available(tool), toolNotes(tool)})
	}
	c.table(rows)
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
		ifSet("not a plain read: it %s", display.Reach(tool.Name))}
	if tool.Executor == domain.ExecutorCaller {
		notes = append(notes, "carried out by its caller")
	}
	if tool.Idempotent {
		notes = append(notes, "tried again if cut off")
	}
	return joined(notes...)
}
