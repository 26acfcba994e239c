package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func tenantCommand() *cobra.Command {
	return parentCommand("tenant", "Create and list tenants, as an admin of the first",
		createTenantCommand(),
		listCommand("List the server's tenants", listTenants))
}

func createTenantCommand() *cobra.Command {
	var request domain.TenantRequest
	command := clientCommand("create NAME ADMIN", "Create a tenant and its first admin", func(ctx context.Context, c *console, args []string) error {
		request.Name, request.Admin.Name = domain.TenantName(args[0]), args[1]
		added, err := c.api.CreateTenant(ctx, request)
		if err != nil {
			return err
		}
		return report(c, added, func() {
			c.say("Created the tenant %s (%s).", added.Name, added.ID)
			c.welcome(added.Admin)
		})
	})
	command.Flags().StringVar(&request.Admin.Email, "email", "", emailHelp)
	command.Flags().BoolVar(&request.Admin.MaySend, "may-send", false, "let the admin's runs send mail")
	return command
}

func listTenants(ctx context.Context, c *console, _ []string) error {
	return listed(c, c.api.ListTenants(ctx), func(tenants []domain.Tenant) {
		rows := [][]string{{"TENANT", "CREATED", "NAME"}}
		for _, tenant := range tenants {
			rows = append(rows, []string{string(tenant.ID), tenant.CreatedAt.Local().Format(time.DateOnly), string(tenant.Name)})
		}
		c.table(rows)
	})
}
