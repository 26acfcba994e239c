package cli

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"
)

func evidenceCommand() *cobra.Command {
	var path string
	command := clientCommand("evidence RUN", "Download a run's signed record", func(ctx context.Context, c *console, args []string) error {
		run, err := c.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		bundle, err := c.api.GetEvidence(ctx, run.ID)
		if err != nil {
			return err
		}
		if path == "" || path == "-" {
			return writeJSON(c.stdout, json.RawMessage(bundle))
		}
		if err := os.WriteFile(path, bundle, 0o600); err != nil {
			return err
		}
		c.say("Saved. It holds the text of the mail that the run read and wrote. Check it with:")
		c.verbatim("  countersign verify " + shellWord(path))
		return nil
	})
	command.Flags().StringVarP(&path, "output", "o", "", "write the bundle to this `file` (default: standard output)")
	return command
}

func keyCommand() *cobra.Command {
	var all bool
	command := clientCommand("key", "Print the public key with which the server signs evidence", func(ctx context.Context, c *console, _ []string) error {
		server, err := c.api.GetServer(ctx)
		if err != nil {
			return err
		}
		return report(c, server, func() {
			if !all {
				c.verbatim(string(server.PublicKey))
				return
			}
			c.verbatim(string(server.PublicKey) + "  current")
			for _, former := range server.FormerKeys {
				c.verbatim(string(former.Fingerprint) + "  from " + moment(former.AddedAt) + " until " + moment(former.RetiredAt))
			}
		})
	})
	command.Flags().BoolVar(&all, "all", false, "also print the keys that it signed with before, for older bundles")
	return command
}
