package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func auditCommand() *cobra.Command {
	var filter domain.AuditFilter
	var asCSV bool
	var archive string
	var command *cobra.Command
	command = clientCommand("audit", "List who approved what, and who changed grants, tokens, people and policy", func(ctx context.Context, c *console, _ []string) error {
		if asCSV && (c.json || archive != "") {
			return errors.New("--csv goes with neither --json nor --archive; the archive has the CSV in it")
		}
		span, zone, err := pinDates(&filter.Dates)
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
		switch rows := c.api.ListAudit(ctx, filter); {
		case asCSV:
			return writeAuditCSV(c.stdout, rows, zone)
		case c.json:
			return writeAuditJSON(c.stdout, rows)
		default:
			return c.showAudit(rows, zone)
		}
	})
	flags := command.Flags()
	addDateFlags(flags, &filter.Dates)
	addTextFlag(flags, (*string)(&filter.Tool), "tool", "only what concerns the tool with this `name`")
	addTextFlag(flags, &filter.Approver, "approver", "only what the person with this `name` decided or changed, in person or by a grant")
	addChoiceFlag(flags, &filter.Kind, "kind", "only rows of one kind", "all", domain.AuditKinds...)
	flags.BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	addTextFlag(flags, &archive, "archive", "write the rows and their runs' evidence to this new ZIP `file`, under a signed manifest")
	return command
}
