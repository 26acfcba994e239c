package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func pauseCommand() *cobra.Command {
	return lifecycleCommand("pause RUN", "Stop a run's new steps and actions for now", (*client.Client).PauseRun)
}

func cancelCommand() *cobra.Command {
	return lifecycleCommand("cancel RUN", "End a run and void its proposals", (*client.Client).CancelRun)
}

func lifecycleCommand(use, short string, change func(*client.Client, context.Context, domain.RunID) (domain.Run, error)) *cobra.Command {
	return clientCommand(use, short, withRecord((*console).findRun, func(ctx context.Context, c *console, run domain.Run) (err error) {
		if run, err = change(c.api, ctx, run.ID); err != nil {
			return err
		}
		return c.reportChanged(run)
	}))
}

func (c *console) reportChanged(run domain.Run) error {
	return report(c, run, func() {
		c.say("Run %s is %s.", run.ID, statusText(run))
		c.showNextStep(run)
	})
}

func resumeCommand() *cobra.Command {
	var request domain.ResumeRequest
	var all bool
	command := clientCommand("resume [RUN...]", "Let paused runs go on", func(ctx context.Context, c *console, args []string) error {
		ids, err := c.chooseRuns(ctx, args, all, func(run domain.Run) bool {
			return run.CanResume() || run.Reason == domain.PauseBudget && run.ParentID == nil && request.Budget != domain.Budget{}
		})
		switch {
		case err != nil:
			return err
		case len(args) == 1:
			run, err := c.api.ResumeRun(ctx, ids[0], request)
			if err != nil {
				return err
			}
			return c.reportChanged(run)
		}
		return c.changeRuns(ids, "None of your runs can be resumed as it is.", func(some []domain.RunID) (domain.RunsResult, error) {
			return c.api.ResumeRuns(ctx, domain.ResumeRunsRequest{IDs: some, ResumeRequest: request})
		})
	})
	command.Flags().BoolVar(&all, "all", false, "resume all your paused runs; those that are out of budget only if you give one")
	addBudgetFlags(command.Flags(), &request.Budget, "for the whole run, with what it has spent")
	return command
}

func retryCommand() *cobra.Command {
	var all bool
	command := clientCommand("retry [RUN...]", "Try now what failed, or waits for a service, a limit or a hold", func(ctx context.Context, c *console, args []string) error {
		ids, err := c.chooseRuns(ctx, args, all, domain.Run.CanRetry)
		switch {
		case err != nil:
			return err
		case len(args) == 1:
			run, err := c.api.RetryRun(ctx, ids[0])
			if err != nil {
				return err
			}
			return c.reportChanged(run)
		}
		return c.changeRuns(ids, "None of your runs has a step that failed or is delayed.", func(some []domain.RunID) (domain.RunsResult, error) {
			return c.api.RetryRuns(ctx, domain.RunsRequest{IDs: some})
		})
	})
	command.Flags().BoolVar(&all, "all", false, "retry all your runs that have a failed or delayed step")
	return command
}

// requireChoice refuses a command that names no records and lacks --all, or has both.
func requireChoice(k kind, args []string, all bool) error {
	switch {
	case all && len(args) > 0:
		return fmt.Errorf("name each %s, or give --all, but not both", k.name)
	case !all && len(args) == 0:
		return fmt.Errorf("an argument is missing: name a %s or several, or give --all", k.name)
	default:
		return nil
	}
}

// chooseRuns returns the runs that are named, each once, or with all the caller's open runs that fit, oldest first.
func (c *console) chooseRuns(ctx context.Context, args []string, all bool, fits func(domain.Run) bool) (ids []domain.RunID, err error) {
	if err := requireChoice(runKind, args, all); err != nil {
		return nil, err
	}
	add := func(run domain.Run) {
		if !slices.Contains(ids, run.ID) {
			ids = append(ids, run.ID)
		}
	}
	for _, given := range args {
		run, err := c.findRun(ctx, given)
		if err != nil {
			return nil, err
		}
		add(run)
	}
	if err := c.identify(ctx); err != nil || !all {
		return ids, err
	}
	for _, filter := range []domain.RunFilter{{Status: domain.RunPaused}, {Delayed: true}} {
		filter.Owner = c.me.Person.ID
		runs, err := c.api.ListRuns(ctx, filter).All()
		if err != nil {
			return nil, err
		}
		for _, run := range slices.Backward(runs) {
			if fits(run) {
				add(run)
			}
		}
	}
	return ids, nil
}

// changeRuns sends the runs in as many requests as it takes, and says what came of each.
func (c *console) changeRuns(ids []domain.RunID, none string, change func([]domain.RunID) (domain.RunsResult, error)) (err error) {
	result, refused := domain.RunsResult{Items: []domain.RunsItem{}}, 0
	for some := range slices.Chunk(ids, domain.MaxBulk) {
		var part domain.RunsResult
		if part, err = change(some); err != nil {
			break
		}
		result.Items = append(result.Items, part.Items...)
	}
	var lines []string
	for _, item := range result.Items {
		if item.Error != nil {
			refused++
			lines = append(lines, fmt.Sprintf("Run %s was refused: %s", item.ID, item.Error.Message))
		} else {
			lines = append(lines, fmt.Sprintf("Run %s is %s.", item.ID, statusText(domain.Run{Status: item.Status, Reason: item.Reason})))
		}
	}
	if len(ids) == 0 {
		lines = []string{none}
	}
	return errors.Join(err, report(c, result, func() { c.sayEach(lines) }), someRefused(refused, len(ids), "run"))
}

func (c *console) sayEach(lines []string) {
	for _, line := range lines {
		c.say("%s", line)
	}
}

func someRefused(refused, of int, noun string) error {
	if refused == 0 {
		return nil
	}
	return fmt.Errorf("it was refused for %d of %s", refused, display.Counted(of, noun))
}

func steerCommand() *cobra.Command {
	return clientCommand("steer RUN MESSAGE", "Give the agent a message for its next turn", func(ctx context.Context, c *console, args []string) error {
		run, message, err := c.runAndMessage(ctx, args)
		if err != nil {
			return err
		}
		if run, err = c.api.SteerRun(ctx, run.ID, domain.SteerRequest{Message: message}); err != nil {
			return err
		}
		return report(c, run, func() {
			c.say("The agent reads it at its next turn. Run %s is %s.", run.ID, statusText(run))
			c.showNextStep(run)
		})
	})
}

func followUpCommand() *cobra.Command {
	var fresh, detach bool
	command := clientCommand("follow-up RUN [MESSAGE]", "Start a new run where an ended or superseded one left off",
		func(ctx context.Context, c *console, args []string) error {
			run, message, err := c.runAndMessage(ctx, args)
			if err != nil {
				return err
			}
			if run, err = c.api.FollowUpRun(ctx, run.ID, domain.FollowUpRequest{Message: message, Fresh: fresh}); err != nil {
				return err
			}
			return c.followOrDetach(ctx, run, detach)
		})
	command.Flags().BoolVar(&fresh, "fresh", false, "start with none of the old run's context")
	addDetachFlag(command.Flags(), &detach)
	return command
}

func (c *console) runAndMessage(ctx context.Context, args []string) (run domain.Run, message string, err error) {
	if run, err = c.findRun(ctx, args[0]); err == nil && len(args) > 1 {
		message, err = c.text(ctx, args[1])
	}
	return run, message, err
}
