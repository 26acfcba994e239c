package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func reviseCommand() *cobra.Command {
	var change task
	command := clientCommand("revise WORK_ITEM [INSTRUCTIONS]", "Change a task; this stops its open runs and voids their proposals",
		func(ctx context.Context, c *console, args []string) error {
			if len(args) == 1 && change.title == "" && change.files == nil {
				return errors.New("give new instructions, --title or --file")
			}
			item, err := c.findWorkItem(ctx, args[0])
			if err != nil {
				return err
			}
			if change.title = cmp.Or(change.title, item.Title); len(args) > 1 {
				item.Instructions = args[1]
			}
			request, err := change.request(ctx, c, item.Instructions)
			if err != nil {
				return err
			}
			if item, err = c.api.Revise(ctx, item.ID, request); err != nil {
				return err
			}
			return report(c, item, func() {
				c.say("This is now revision %d. Runs of older ones go no further. Start a new one with:", item.Revision)
				c.suggest("run --work-item %s", item.ID)
			})
		})
	change.addFlags(command.Flags(), "a new name for the task", "a `file`; repeat for more. Together they replace all of the task's documents")
	return command
}
