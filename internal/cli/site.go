package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func siteCommand() *cobra.Command {
	return parentCommand("site", "Store the logins with which the agent's browser signs in",
		clientCommand("add SITE USER", "Store your login for a site", addLogin),
		listCommand("List the sites that have a login", listLogins), clientCommand("remove SITE", "Forget your login for a site", removeLogin))
}

func addLogin(ctx context.Context, c *console, args []string) error {
	if c.keys.terminal != nil {
		c.prompt("Password:")
	}
	password, err := c.keys.readSecret(ctx)
	if c.keys.terminal != nil {
		c.blank()
	}
	if err != nil {
		return errors.New("no password was given; type it, or pipe it in")
	}
	login, err := c.api.SaveLogin(ctx, domain.LoginRequest{Site: args[0], Username: args[1], Password: password})
	if err != nil {
		return err
	}
	return report(c, login, func() {
		c.say("Stored your login for %s. It goes only there, in a sign-in that you approve.", login.Origin)
	})
}

func listLogins(ctx context.Context, c *console, _ []string) error {
	return reportList(c, c.api.ListLogins(ctx), func(logins []domain.Login) {
		if len(logins) == 0 {
			c.say("No site has a login.")
			return
		}
		rows := [][]string{{"SITE", "STORED"}}
		for _, login := range logins {
			rows = append(rows, []string{login.Origin, timeText(login.CreatedAt)})
		}
		c.table(rows)
	})
}

func removeLogin(ctx context.Context, c *console, args []string) error {
	login, err := c.api.DeleteLogin(ctx, args[0])
	if err != nil {
		return err
	}
	return report(c, login, func() { c.say("Forgot your login for %s.", login.Origin) })
}
