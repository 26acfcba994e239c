package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
)

// rowsShown is how long a table is without --limit. JSON is whole, since a program would not notice a cut.
const rowsShown = 50

// listCommand makes a "list" command, which ends with listed.
func listCommand(short string, act action) *cobra.Command {
	var limit int
	command := clientCommand("list", short, func(ctx context.Context, c *console, args []string) error {
		if c.limit = limit; limit == 0 && !c.json {
			c.limit = rowsShown
		}
		return act(ctx, c, args)
	})
	addCountFlag(command.Flags(), &limit, "limit", math.MaxInt32, "the most to list: by default 50, or all with --json")
	return command
}

// listed reads a list as far as the limit, and reports it.
func listed[T any](c *console, list client.List[T], show func([]T)) error {
	found, more := []T{}, false
	for item, err := range list {
		if err != nil {
			return err
		}
		if more = c.limit > 0 && len(found) == c.limit; more {
			break
		}
		found = append(found, item)
	}
	return report(c, items[T]{found}, func() {
		if show(found); more {
			c.say("There are more; raise --limit to see them.")
		}
	})
}
