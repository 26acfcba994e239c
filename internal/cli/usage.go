package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func usageCommand() *cobra.Command {
	command := clientCommand("usage", "Show your model use, and what your limits leave", func(ctx context.Context, c *console, _ []string) error {
		usage, err := c.api.GetUsage(ctx)
		if err != nil {
			return err
		}
		return report(c, usage, func() {
			rows := [][]string{{"IN THE LAST", "OF", "USED", "LIMIT", "LEFT"}}
			for _, a := range usage.Allowances {
				rows = append(rows, usageRow(a.Span, "tokens", strconv.Itoa, a.Used.Tokens, a.Limit.Tokens, a.Left.Tokens),
					usageRow(a.Span, "cost", display.ExactDollars, a.Used.CostUSD, a.Limit.CostUSD, a.Left.CostUSD))
			}
			c.table(rows)
		})
	})
	command.AddCommand(profileUsageCommand(), runReportCommand())
	return command
}

func usageRow[Quantity int | domain.USD](span domain.Duration, measure string, spell func(Quantity) string, used, limit, left Quantity) []string {
	row := []string{display.Span(time.Duration(span)), measure, spell(used)}
	if limit == 0 {
		return append(row, "none", "-")
	}
	return append(row, spell(limit), spell(left))
}
