package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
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
	command.Example = `  countersign run "Reply to the invoice question" --file notes.md
  countersign run "Triage this week's mail" --profile triage --cost-usd 2.50
  countersign run - --detach < task.txt`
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
	wanted, err := o.wanted(ctx, c)
	if err != nil {
		return err
	}
	// A Work Item is made only if its run would be admitted.
	if err := c.admits(ctx, wanted); err != nil {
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
	return c.started(ctx, run, o.detach)
}

// wanted takes each part of the contract from the flags, else from the profile, else from the Work Item's last run.
func (o *runOptions) wanted(ctx context.Context, c *console) (domain.RunRequest, error) {
	var again domain.RunRequest
	var profile domain.Profile
	var err error
	if o.profile != "" {
		if profile, err = c.findProfile(ctx, o.profile); err != nil {
			return again, err
		}
	}
	if o.workItem != "" {
		item, err := c.findWorkItem(ctx, o.workItem)
		if err != nil {
			return again, err
		}
		if again, err = c.api.GetRerun(ctx, item.ID); err != nil {
			return again, err
		}
	}
	wanted := policy.RerunWith(again, o.contract, profile)
	wanted.RequestID, wanted.CorrelationID = o.requestID, cmp.Or(o.correlationID, again.CorrelationID)
	return wanted, nil
}

func (t *task) create(ctx context.Context, c *console, instructions string) (domain.WorkItemID, error) {
	request, err := t.request(ctx, c, instructions)
	if err != nil {
		return "", err
	}
	item, err := c.api.CreateWorkItem(ctx, request)
	return item.ID, err
}

// admits applies the server's own rule of admission ahead of time.
func (c *console) admits(ctx context.Context, wanted domain.RunRequest) error {
	server, err := c.api.GetServer(ctx)
	if err != nil {
		return err
	}
	if err := server.Self().RequireWork("start a run"); err != nil {
		return err
	}
	var offer domain.Offer
	if server.Token.Role == domain.TokenPersonal {
		if offer.Models, err = c.api.ListModels(ctx).All(); err != nil {
			return err
		}
	}
	for tool, err := range c.api.ListTools(ctx) {
		if err != nil {
			return err
		}
		offer.Tools = append(offer.Tools, tool.Name)
	}
	_, err = policy.Admit(wanted, server.Self(), domain.WorkItem{}, offer, time.Now())
	return err
}
