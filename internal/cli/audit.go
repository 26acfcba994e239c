package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/period"
)

func auditCommand() *cobra.Command {
	var filter domain.AuditFilter
	var asCSV bool
	var archive string
	var command *cobra.Command
	command = clientCommand("audit", "List who approved what, and who changed grants, tokens, people and policy", func(ctx context.Context, c *console, _ []string) error {
		if asCSV && (c.json || archive != "") {
			return errors.New("--csv goes with neither --json nor --bundles; the archive has the CSV in it")
		}
		span, zone, err := pinDates(&filter)
		if err != nil {
			return err
		}
		if asCSV {
			c.screen = newScreen(command.ErrOrStderr())
		}
		if archive != "" {
			return c.saveArchive(ctx, filter, archive, zone)
		}
		if !c.json && span != (domain.Period{}) {
			c.say("Period: %s.", periodWords(span, zone))
		}
		switch rows := c.api.Audit(ctx, filter); {
		case asCSV:
			return writeAuditCSV(c.stdout, rows, zone)
		case c.json:
			return writeAuditJSON(c.stdout, rows)
		default:
			return c.showAudit(rows, zone)
		}
	})
	flags := command.Flags()
	// An empty value is refused, or a script whose variable is unset would get another answer than it asked for.
	text := func(value *string, name, usage string) {
		flags.Func(name, usage, func(typed string) error {
			if *value = typed; strings.TrimSpace(typed) == "" {
				return errors.New("must not be empty")
			}
			return nil
		})
	}
	text(&filter.From, "from", "the first `date`, such as 2026-03-01, \"1 Mar 2026\", 2026-03 or yesterday")
	text(&filter.To, "to", "the last `date`, all of which is included")
	text(&filter.Zone, "zone", "the time `zone` of dates and times, such as Europe/Paris or UTC (default: this machine's)")
	text((*string)(&filter.Tool), "tool", "only what concerns the tool with this `name`")
	text(&filter.Approver, "approver", "only what the person with this `name` decided or changed, in person or by a grant")
	addChoiceFlag(flags, &filter.Kind, "kind", "only rows of one kind", "all", domain.AuditKinds...)
	flags.BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	text(&archive, "bundles", "write the rows and their runs' evidence to this new ZIP `file`, under a signed manifest")
	return command
}

// pinDates turns the dates into instants, so that neither the server's zone nor midnight between two pages can move them.
func pinDates(filter *domain.AuditFilter) (span domain.Period, zone *time.Location, err error) {
	if zone = time.Local; filter.Zone != "" {
		if zone, err = period.Zone(filter.Zone); err != nil {
			return span, nil, err
		}
	}
	if span, err = period.Parse(filter.From, filter.To, time.Now().In(zone)); err != nil {
		return span, nil, err
	}
	const exact = "2006-01-02T15:04:05.000000Z07:00"
	filter.From, filter.To, filter.Zone = "", "", ""
	if !span.From.IsZero() {
		filter.From = span.From.Format(exact)
	}
	if !span.Before.IsZero() {
		filter.To = span.Before.Add(-time.Microsecond).Format(exact)
	}
	return span, zone, nil
}

func momentIn(at time.Time, zone *time.Location) string {
	return at.In(zone).Format("2006-01-02 15:04:05 MST")
}

func periodWords(span domain.Period, zone *time.Location) string {
	from, to := "the start", "the end"
	if !span.From.IsZero() {
		from = momentIn(span.From, zone)
	}
	if !span.Before.IsZero() {
		to = momentIn(span.Before.Add(-time.Microsecond), zone)
	}
	return "from " + from + " to " + to
}
