package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// runOptions are the flags of run.
type runOptions struct {
	task
	contract                           domain.Defaults
	profile                            string
	requestID, correlationID, workItem string
	detach                             bool
}

func runCommand() *cobra.Command {
	o := &runOptions{}
	command := clientCommand("run [INSTRUCTIONS]", "Give the agent a task, follow it, and decide what it proposes", o.run)
	flags := command.Flags()
	o.addFlags(flags, "a name for the task (default: the first line of the instructions)", "a `file` that the agent may read and attach; repeat for more")
	flags.StringVar(&o.workItem, "work-item", "", "run the Work Item with this `id` again, under its last run's contract")
	flags.StringVar(&o.profile, "profile", "", "take instructions and defaults from this profile, as `NAME[@VERSION]`")
	flags.StringVar(&o.requestID, "request-id", "", "your own `id` for this request (default: the run's)")
	flags.StringVar(&o.correlationID, "correlation-id", "", "an `id` that related runs share (default: the request id)")
	addDetachFlag(flags, &o.detach)
	addContractFlags(flags, &o.contract)
	return command
}

func (o *runOptions) run(ctx context.Context, c *console, args []string) error {
	switch {
	case o.workItem == "" && len(args) == 0:
		return errors.New(`say what to do, as in: countersign run "Reply to the invoice question"`)
	case o.workItem != "" && (len(args) > 0 || o.given()):
		return fmt.Errorf("--work-item runs a task as it stands; change it first with: %s", c.commandLine("revise %s", o.workItem))
	}
	choices, err := o.choices(ctx, c)
	if err != nil {
		return err
	}
	// A Work Item is made only if its run would be admitted.
	wanted, err := c.api.PreviewRun(ctx, choices)
	if err != nil {
		return err
	}
	if wanted.WorkItemID == "" {
		if wanted.WorkItemID, err = o.create(ctx, c, args[0]); err != nil {
			return err
		}
	}
	run, err := c.api.StartRun(ctx, wanted)
	if err != nil {
		return fmt.Errorf("%w; the task is kept, so try again with the same limits and: %s", err, c.commandLine("run --work-item %s", wanted.WorkItemID))
	}
	return c.followOrDetach(ctx, run, o.detach)
}

// choices looks up the profile and the Work Item that the flags name.
func (o *runOptions) choices(ctx context.Context, c *console) (domain.RunChoices, error) {
	choices := domain.RunChoices{RequestID: o.requestID, CorrelationID: o.correlationID, Settings: o.contract}
	if o.profile != "" {
		profile, err := c.findProfile(ctx, o.profile)
		if err != nil {
			return choices, err
		}
		choices.Profile, choices.ProfileVersion = profile.Name, profile.Version
	}
	if o.workItem != "" {
		item, err := c.findWorkItem(ctx, o.workItem)
		if err != nil {
			return choices, err
		}
		choices.WorkItemID = item.ID
	}
	return choices, nil
}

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
		return reportList(c, c.api.ListRuns(ctx, filter), func(runs []domain.Run) { c.showRuns(ctx, runs) })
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
		rows = append(rows, []string{string(run.ID), statusText(run), run.CreatedAt.Local().Format("Jan _2 15:04"), display.RunName(run)})
	}
	if c.identify(ctx) == nil && slices.ContainsFunc(runs, func(run domain.Run) bool { return run.Owner != c.me.Owner }) {
		rows[0] = slices.Insert(rows[0], 1, "OWNER")
		for i, run := range runs {
			rows[i+1] = slices.Insert(rows[i+1], 1, c.nameOf(ctx, run.Owner))
		}
	}
	c.table(rows)
}
