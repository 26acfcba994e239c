package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/backup"
	"github.com/countersign/countersign/internal/store"
)

// readmitCommand works on the records directly, since a restore may leave a tenant with no admin who can sign in.
func readmitCommand() *cobra.Command {
	var tenant string
	command := &cobra.Command{Use: "readmit NAME...", Args: cobra.MinimumNArgs(1), Short: "Let people sign in again after a restore; servers may be running"}
	command.Long = command.Short + ".\n\nIt prints each person's role, as the backup has it, and a new token for each who signed in with one."
	command.Flags().StringVar(&tenant, "tenant", string(domain.FirstTenant), "the `name` of their tenant")
	return siteCommand(command, func(command *cobra.Command, site backup.Site, names []string) (string, error) {
		ctx := command.Context()
		var text strings.Builder
		err := site.Running(ctx, func(records *store.Maintenance) error {
			return records.Update(ctx, func(tx *store.Tx) error {
				text.Reset()
				for _, name := range names {
					back, err := tx.Readmit(ctx, domain.TenantName(tenant), domain.PersonID(name))
					if err != nil {
						return fmt.Errorf("nobody was readmitted, because of %q: %w", name, err)
					}
					fmt.Fprintf(&text, "Readmitted: %s.\n", back.Summary())
					if back.Token != "" {
						fmt.Fprintf(&text, "  Their new token, which is shown only now: %s\n", back.Token)
					}
				}
				return nil
			})
		})
		return text.String(), err
	})
}
