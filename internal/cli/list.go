package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func listRunsCommand() *cobra.Command {
	var filter domain.RunFilter
	var parent string
	var children bool
	command := listCommand("List runs, newest first", func(ctx context.Context, c *console, _ []string) error {
		if filter.Roots = !children && parent == ""; parent != "" {
			run, err := c.findRun(ctx, parent)
			if err != nil {
				return err
			}
			filter.ParentID = run.ID
		}
		return listed(c, c.api.ListRuns(ctx, filter), func(runs []domain.Run) { c.showRuns(ctx, runs) })
	})
	addChoiceFlag(command.Flags(), &filter.Status, "status", "only runs with this status", "any", domain.RunRunning, domain.RunWaiting, domain.RunPaused,
		domain.RunCompleted, domain.RunFailed, domain.RunCancelled, domain.RunExpired)
	command.Flags().StringVar(&filter.RequestID, "request-id", "", "only runs with this request `id`")
	command.Flags().StringVar(&filter.TaskType, "task-type", "", "only runs of this task `type`")
	command.Flags().StringVar(&filter.CorrelationID, "correlation-id", "", "only runs with this correlation `id`")
	command.Flags().StringVar(&filter.Search, "search", "", "only runs with all these `words` in their id, title, instructions or answer")
	command.Flags().StringVar((*string)(&filter.Owner), "owner", "", "only the runs of the person with this `name`")
	command.Flags().BoolVar(&children, "children", false, "list delegated runs too")
	command.Flags().StringVar(&parent, "parent", "", "only the children of the run with this `id`")
	return command
}

func (c *console) showRuns(ctx context.Context, runs []domain.Run) {
	if len(runs) == 0 {
		c.say("No runs.")
		return
	}
	rows := [][]string{{"RUN", "STATUS", "STARTED", "TITLE"}}
	for _, run := range runs {
		rows = append(rows, []string{string(run.ID), standing(run), run.CreatedAt.Local().Format("Jan _2 15:04"), display.RunName(run)})
	}
	if c.identify(ctx) == nil && slices.ContainsFunc(runs, func(run domain.Run) bool { return run.Owner != c.me.Owner }) {
		rows[0] = slices.Insert(rows[0], 1, "OWNER")
		for i, run := range runs {
			rows[i+1] = slices.Insert(rows[i+1], 1, c.nameOf(ctx, run.Owner))
		}
	}
	c.table(rows)
}
