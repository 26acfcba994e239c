package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/recurrence"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/period"
)

func routineCommand() *cobra.Command {
	on := func(use, short string, act func(context.Context, *console, domain.Routine) (domain.Routine, error)) *cobra.Command {
		return clientCommand(use, short, withRecord((*console).findRoutine, func(ctx context.Context, c *console, routine domain.Routine) (err error) {
			if routine, err = act(ctx, c, routine); err != nil {
				return err
			}
			return report(c, routine, func() { c.showRoutine(routine) })
		}))
	}
	return parentCommand("routine", "Run a task on a schedule; list, show, pause, resume and revoke routines",
		createRoutineCommand(), listRoutinesCommand(),
		clientCommand("show ROUTINE", "Show a routine and its latest runs", withRecord((*console).findRoutine, reportRoutine)),
		on("pause ROUTINE", "Start no runs until it is resumed", func(ctx context.Context, c *console, routine domain.Routine) (domain.Routine, error) {
			return c.api.PauseRoutine(ctx, routine.ID)
		}),
		on("resume ROUTINE", "Go on from its next time, with the task as it is now", func(ctx context.Context, c *console, routine domain.Routine) (domain.Routine, error) {
			return c.api.ResumeRoutine(ctx, routine.ID, domain.ResumeRoutineRequest{})
		}),
		on("revoke ROUTINE", "End a routine; the runs that it has started go on", func(ctx context.Context, c *console, routine domain.Routine) (domain.Routine, error) {
			return c.api.RevokeRoutine(ctx, routine.ID)
		}))
}

// routineOptions are the flags of routine create.
type routineOptions struct {
	runOptions
	zone, until, replaces string
	expiresIn             domain.Duration
	preview               bool
}

func createRoutineCommand() *cobra.Command {
	o := &routineOptions{}
	command := clientCommand("create WORK_ITEM SCHEDULE", "Run a task on a schedule, with the settings of its last run", o.create)
	flags := command.Flags()
	addTextFlag(flags, &o.zone, "zone", "the time `zone` of the schedule, such as Europe/Paris (default: your own)")
	addTextFlag(flags, &o.until, "until", "the routine's last `day`, such as Friday or 2027-03-31")
	addDurationFlag(flags, &o.expiresIn, "expires-in", "how long the routine lasts", domain.DefaultRoutineLife.String())
	addTextFlag(flags, &o.replaces, "replaces", "revoke the routine with this `id` as the new one is made")
	addTextFlag(flags, &o.profile, "profile", "take instructions and defaults from this profile, as `NAME[@VERSION]`")
	flags.BoolVar(&o.preview, "preview", false, "only show the routine and its first times")
	addContractFlags(flags, &o.contract)
	command.MarkFlagsMutuallyExclusive("until", "expires-in")
	return command
}

func (o *routineOptions) create(ctx context.Context, c *console, args []string) error {
	request, err := o.routine(ctx, c, args[0], args[1])
	if err != nil {
		return err
	}
	ask := c.api.CreateRoutine
	if o.preview {
		ask = c.api.PreviewRoutine
	}
	routine, err := ask(ctx, request)
	if err != nil {
		return err
	}
	return report(c, routine, func() { c.showRoutine(routine) })
}

func (o *routineOptions) routine(ctx context.Context, c *console, task, schedule string) (request domain.RoutineRequest, err error) {
	if request.Schedule, err = recurrence.LineOf(schedule); err != nil {
		return request, err
	}
	if o.workItem = task; task == "" {
		return request, errors.New("name the task by its Work Item or by one of its runs")
	} else if runKind.matches(task) {
		run, err := c.findRun(ctx, task)
		if o.workItem = string(run.WorkItemID); err != nil {
			return request, err
		}
	}
	if o.replaces != "" {
		old, err := c.findRoutine(ctx, o.replaces)
		if request.Replaces = old.ID; err != nil {
			return request, err
		}
	}
	choices, err := o.choices(ctx, c)
	if err := domain.FirstError(err, c.identify(ctx)); err != nil {
		return request, err
	}
	run, err := c.api.PreviewRun(ctx, choices)
	request.WorkItemID, request.Profile, request.ProfileVersion, request.Defaults, request.TimeZone = run.WorkItemID, run.Profile, run.ProfileVersion, run.Settings(), o.zone
	if err == nil && o.until != "" {
		request.Until, err = period.Until("until", o.until, time.Now().In(domain.Person{TimeZone: cmp.Or(o.zone, c.me.Person.TimeZone)}.Zone()))
	} else {
		request.ExpiresIn = cmp.Or(o.expiresIn, domain.DefaultRoutineLife)
	}
	return request, err
}

func listRoutinesCommand() *cobra.Command {
	var filter domain.RoutineFilter
	command := listCommand("List routines, newest first", func(ctx context.Context, c *console, _ []string) error {
		return listAsTable(c, c.api.ListRoutines(ctx, filter), "No routines.", []string{"ROUTINE", "STATUS", "WHEN", "NEXT", "TASK"}, func(routine domain.Routine) []string {
			next := display.IfSet(routine.NextAt, func(at time.Time) string { return at.In(routine.Zone()).Format("Mon Jan _2 15:04") })
			return []string{string(routine.ID), string(routine.Status), routine.When, next, display.Gist(routine.Title, titleLength)}
		})
	})
	addChoiceFlag(command.Flags(), &filter.Status, "status", "only routines with this status", "any",
		domain.RoutineActive, domain.RoutinePaused, domain.RoutineSuspended, domain.RoutineRevoked, domain.RoutineExpired, domain.RoutineEnded)
	return command
}

func (c *console) findRoutine(ctx context.Context, given string) (domain.Routine, error) {
	return lookUp(ctx, routineKind, given, c.api.GetRoutine, c.api.ListRoutines(ctx, domain.RoutineFilter{}), func(routine domain.Routine) domain.RoutineID { return routine.ID })
}

// latestRuns is how many of its runs are shown with a routine.
const latestRuns = 10

func reportRoutine(ctx context.Context, c *console, routine domain.Routine) error {
	var runs []domain.Run
	for run, err := range c.api.ListRuns(ctx, domain.RunFilter{RoutineID: routine.ID}) {
		if err != nil {
			return err
		}
		if runs = append(runs, run); len(runs) == latestRuns {
			break
		}
	}
	return report(c, routine, func() {
		c.showRoutine(routine)
		c.blank()
		c.showSettings(routine.Defaults)
		c.blank()
		c.showRuns(ctx, runs)
	})
}

func (c *console) showRoutine(routine domain.Routine) {
	if routine.ID == "" {
		c.say("This routine has not been made: %s", routine.Title)
	} else {
		c.say("Routine %s (%s): %s", routine.ID, routine.Status, routine.Title)
	}
	c.field("When", display.RoutineWhen(routine))
	label := "Next"
	for _, at := range routine.NextTimes {
		c.field(label, display.DueTime(at, routine.Zone()))
		label = ""
	}
	c.field("Until", display.Day(routine.ExpiresAt, time.Now().In(routine.Zone())))
	c.field("Each run", "at most "+routine.Budget.String())
	c.field("Task", fmt.Sprintf("%s, revision %d", routine.WorkItemID, routine.Revision))
	c.field("Profile", profileText(routine.Profile))
	c.field("Runs", display.IfSet(routine.Runs, strconv.Itoa))
	c.showWhyStopped(routine)
}

func (c *console) showWhyStopped(routine domain.Routine) {
	if routine.Status == domain.RoutineActive {
		return
	}
	c.say("%s", display.RoutineStopped(routine))
	if routine.Reason == domain.RoutineRevised {
		c.suggest("show %s", routine.WorkItemID)
	}
	if !routine.Status.Over() {
		c.suggest("routine resume %s", routine.ID)
	}
}

// occurrenceText names the routine that started a run, if one did.
func occurrenceText(routine domain.Occurrence) string {
	if routine.ID == "" {
		return ""
	}
	return string(routine.ID) + ifSet(" (%s)", routine.When) + ", due at " + timeText(routine.DueAt)
}
