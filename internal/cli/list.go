package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

func listCommand() *cobra.Command {
	var filter domain.RunFilter
	var parent string
	limit, children := 20, false
	command := clientCommand("list", "List runs, newest first", func(ctx context.Context, c *console, _ []string) error {
		if filter.Roots = !children && parent == ""; parent != "" {
			run, err := c.findRun(ctx, parent)
			if err != nil {
				return err
			}
			filter.ParentID = run.ID
		}
		runs, more := []domain.Run{}, false
		for run, err := range c.api.Runs(ctx, filter) {
			if err != nil {
				return err
			}
			if more = len(runs) == limit; more {
				break
			}
			runs = append(runs, run)
		}
		return report(c, items[domain.Run]{runs}, func() {
			if c.showRuns(ctx, runs); more {
				c.say("There are more; raise --limit to see them.")
			}
		})
	})
	command.Flags().StringVar((*string)(&filter.Status), "status", "", "only runs that are running, waiting, paused, completed, failed, cancelled or expired")
	command.Flags().StringVar(&filter.TaskType, "task-type", "", "only runs of this task `type`")
	command.Flags().StringVar(&filter.CorrelationID, "correlation-id", "", "only runs with this correlation `id`")
	command.Flags().StringVar(&filter.Search, "search", "", "only runs with all these `words` in their id, title, instructions or answer")
	command.Flags().StringVar((*string)(&filter.Owner), "owner", "", "only the runs of the person with this `name`")
	command.Flags().BoolVar(&children, "children", false, "list delegated runs too")
	command.Flags().StringVar(&parent, "parent", "", "only the children of the run with this `id`")
	addCountFlag(command.Flags(), &limit, "limit", math.MaxInt32, "the most runs to list, 20 by default")
	return command
}

func (c *console) showRuns(ctx context.Context, runs []domain.Run) {
	if len(runs) == 0 {
		c.say("No runs.")
		return
	}
	rows := [][]string{{"RUN", "STATUS", "STARTED", "TITLE"}}
	for _, run := range runs {
		rows = append(rows, []string{string(run.ID), standing(run), run.CreatedAt.Local().Format("Jan _2 15:04"), legible.RunName(run)})
	}
	if c.identify(ctx) == nil && slices.ContainsFunc(runs, func(run domain.Run) bool { return run.Owner != c.me.Owner }) {
		rows[0] = slices.Insert(rows[0], 1, "OWNER")
		for i, run := range runs {
			rows[i+1] = slices.Insert(rows[i+1], 1, c.nameOf(ctx, run.Owner))
		}
	}
	c.table(rows)
}
