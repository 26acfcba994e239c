package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

// runOptions are the flags of run.
type runOptions struct {
	task
	wanted   domain.RunRequest
	workItem string
	detach   bool
}

func runCommand() *cobra.Command {
	o := &runOptions{wanted: domain.RunRequest{Driver: domain.DriverAgent}}
	command := clientCommand("run [INSTRUCTIONS]", "Give the agent a task, follow it, and decide what it proposes", o.run)
	command.Example = `  countersign run "Reply to the invoice question" --file notes.md
  countersign run - --detach < task.txt`
	flags := command.Flags()
	o.addFlags(flags, "a name for the task (default: the first line of the instructions)", "a `file` that the agent may read and attach; repeat for more")
	flags.StringVar(&o.workItem, "work-item", "", "run the Work Item with this `id` again")
	flags.BoolVarP(&o.detach, "detach", "d", false, "start the run and leave it going")
	flags.StringVar(&o.wanted.Model, "model", "", "the `name` of one of the server's models (default: its first)")
	addToolsFlag(flags, &o.wanted.Tools)
	addBudgetFlags(flags, &o.wanted.Budget, "that the run may spend")
	addDurationFlag(flags, &o.wanted.Timeout, "timeout", "how long the run may last")
	addDurationFlag(flags, &o.wanted.ApprovalTimeout, "approval-timeout", "how long a proposal stays open")
	return command
}

func (o *runOptions) run(ctx context.Context, c *console, args []string) error {
	item, err := o.item(ctx, c, args)
	if err != nil {
		return err
	}
	o.wanted.WorkItemID = item.ID
	run, err := c.api.StartRun(ctx, o.wanted)
	if err != nil {
		return fmt.Errorf("%w; the task is kept, so try again with: %s", err, c.commandLine("run --work-item %s", item.ID))
	}
	if o.detach {
		c.introduce(run)
		return c.leave(run)
	}
	return c.follow(ctx, run)
}

// item returns the Work Item to run. It makes one only if the run would be admitted.
func (o *runOptions) item(ctx context.Context, c *console, args []string) (none domain.WorkItem, err error) {
	switch {
	case o.workItem == "" && len(args) == 0:
		return none, errors.New(`say what to do, as in: countersign run "Reply to the invoice question"`)
	case o.workItem != "" && (len(args) > 0 || o.title != "" || o.files != nil):
		return none, fmt.Errorf("--work-item runs a task as it stands; change it first with: %s", c.commandLine("revise %s", o.workItem))
	}
	if err := c.admits(ctx, o.wanted); err != nil {
		return none, err
	}
	if o.workItem != "" {
		return c.findWorkItem(ctx, o.workItem)
	}
	request, err := o.request(ctx, c, args[0])
	if err != nil {
		return none, err
	}
	return c.api.CreateWorkItem(ctx, request)
}

// admits applies the server's own rule of admission ahead of time.
func (c *console) admits(ctx context.Context, wanted domain.RunRequest) error {
	server, err := c.api.Server(ctx)
	if err != nil {
		return err
	}
	offer := domain.Offer{Models: server.Models}
	for tool, err := range c.api.Tools(ctx) {
		if err != nil {
			return err
		}
		offer.Tools = append(offer.Tools, tool.Name)
	}
	_, err = wanted.Admit(domain.Caller{Token: server.Caller}, domain.WorkItem{}, offer, time.Now())
	return err
}
