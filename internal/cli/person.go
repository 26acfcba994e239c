package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func personCommand() *cobra.Command {
	command := parentCommand("person", "Add, list, change and remove the people of your tenant",
		addPersonCommand(),
		listCommand("List people, with those who have been removed", listPeople),
		changePersonCommand(),
		confirmedCommand("replace-token PERSON", "Replace all of a person's personal tokens and sign-ins with one new token",
			"End every personal token and sign-in of %s?", nil, replaceToken),
		confirmedCommand("remove PERSON", "End a person's credentials, grants, connections and open runs",
			"Remove %s, and cancel their open runs? It cannot be undone.", tellRemovalImpact, removePerson))
	command.SuggestFor = []string{"people", "user"}
	return command
}

const (
	roleHelp  = "admin, owner, approver or viewer"
	emailHelp = "the `address` by which the identity provider knows them"
	sendHelp  = "let their runs send mail"
)

func addPersonCommand() *cobra.Command {
	var request domain.PersonRequest
	command := clientCommand("add NAME", "Add a person; without --email they get a token, shown once", func(ctx context.Context, c *console, args []string) error {
		request.Name = args[0]
		added, err := c.api.AddPerson(ctx, request)
		if err != nil {
			return err
		}
		return report(c, added, func() { c.showNewPerson(added) })
	})
	command.Flags().StringVar((*string)(&request.Role), "role", string(domain.RoleOwner), roleHelp)
	command.Flags().StringVar(&request.Email, "email", "", emailHelp)
	command.Flags().BoolVar(&request.MaySend, "may-send", false, sendHelp)
	return command
}

func (c *console) showNewPerson(added domain.NewPerson) {
	c.say("Added %s: %s.", added.ID, added.Summary())
	if added.Token == "" {
		c.say("They sign in through the identity provider, and so get no token.")
		return
	}
	c.say("Hand them this token, which is shown only now. They should make their own and revoke it:")
	c.verbatim(added.Token)
}

func listPeople(ctx context.Context, c *console, _ []string) error {
	return listAsTable(c, c.api.ListPeople(ctx), "", []string{"PERSON", "ROLE", "MAY SEND", "NAME", "EMAIL"}, func(person domain.Person) []string {
		role, sends := string(person.Role), "no"
		if person.Removed() {
			role = "removed"
		}
		if person.Suspended() {
			role += ", suspended"
		}
		if person.HasOwnWork() && person.MaySend {
			sends = "yes"
		}
		return []string{string(person.ID), role, sends, person.Name, person.Email}
	})
}

func changePersonCommand() *cobra.Command {
	var change domain.PersonChange
	command := clientCommand("change PERSON", "Change a person's role, address, right to send, time zone, name, signature or aliases", func(ctx context.Context, c *console, args []string) error {
		if change == (domain.PersonChange{}) {
			return errors.New("say what to change: --role, --email, --time-zone, --display-name, --signature, --aliases, --may-send or --may-send=false")
		}
		if barred := change.MaySend != nil && !*change.MaySend; barred || change.Role != "" {
			query := domain.ImpactQuery{Of: domain.ImpactOfChange, Person: domain.PersonID(args[0]), Role: change.Role, NoSending: barred}
			if err := c.sayImpact(ctx, "This change", query); err != nil {
				return err
			}
		}
		person, err := c.api.ChangePerson(ctx, domain.PersonID(args[0]), change)
		if err != nil {
			return err
		}
		return report(c, person, func() {
			c.say("Now %s.", person.Summary()+ifSet(", in %s", person.TimeZone))
			c.field("Name", person.DisplayName)
			c.fields("Alias", person.Aliases)
			c.field("Signature", person.Signature)
		})
	})
	command.Flags().StringVar((*string)(&change.Role), "role", "", roleHelp+"; the last two have no runs, so any that are open are cancelled")
	command.Flags().Func("email", emailHelp+", or '' for none", func(address string) error {
		change.Email = &address
		return nil
	})
	command.Flags().Func("time-zone", "their time `zone`, such as America/Los_Angeles; anyone may set their own", func(zone string) error {
		change.TimeZone = &zone
		return nil
	})
	command.Flags().Func("display-name", "the `name` on their mail; anyone may set their own", func(name string) error {
		change.DisplayName = &name
		return nil
	})
	command.Flags().Func("signature", "the `text` that is added to their mail, or '' for none; anyone may set their own", func(text string) error {
		change.Signature = &text
		return nil
	})
	command.Flags().Func("aliases", "all their other mail `addresses`, with commas between, or '' for none; anyone may set their own", func(list string) error {
		change.Aliases = new(append([]string{}, domain.SplitAddresses(list)...))
		return nil
	})
	command.Flags().BoolFunc("may-send", sendHelp+"; =false voids what waits to be sent", func(text string) error {
		may, err := strconv.ParseBool(text)
		change.MaySend = &may
		return err
	})
	return command
}

// confirmedCommand makes a command that asks before it does something to a person. It calls warn, if set, before it asks.
func confirmedCommand(use, short, question string, warn, act func(context.Context, *console, domain.Person) error) *cobra.Command {
	var yes bool
	command := clientCommand(use, short, func(ctx context.Context, c *console, args []string) error {
		person, err := c.api.GetPerson(ctx, domain.PersonID(args[0]))
		if err != nil {
			return err
		}
		if warn != nil {
			if err := warn(ctx, c, person); err != nil {
				return err
			}
		}
		if !yes && !c.confirm(ctx, fmt.Sprintf(question, person.Name)) {
			return errors.New("nothing was changed; --yes does it without asking")
		}
		return act(ctx, c, person)
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do it without asking")
	return command
}

func replaceToken(ctx context.Context, c *console, person domain.Person) error {
	issued, err := c.api.ReplaceToken(ctx, person.ID)
	if err != nil {
		return err
	}
	return report(c, issued, func() {
		c.say("This is now %s's only personal token. It is shown only now:", person.Name)
		c.verbatim(issued.Secret)
	})
}

func removePerson(ctx context.Context, c *console, person domain.Person) error {
	removed, err := c.api.RemovePerson(ctx, person.ID)
	if err != nil {
		return err
	}
	return report(c, removed, func() { c.say("Removed %s. Their records stay.", removed.Name) })
}

func tellRemovalImpact(ctx context.Context, c *console, person domain.Person) error {
	impact, err := c.api.GetImpact(ctx, domain.ImpactQuery{Of: domain.ImpactOfRemoval, Person: person.ID})
	if err == nil && !impact.None() && !c.json {
		c.say("%s", display.Impact("Removing "+person.Name, impact))
	}
	return err
}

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
			c.showNewPerson(added.Admin)
		})
	})
	command.Flags().StringVar(&request.Admin.Email, "email", "", emailHelp)
	command.Flags().BoolVar(&request.Admin.MaySend, "may-send", false, "let the admin's runs send mail")
	return command
}

func listTenants(ctx context.Context, c *console, _ []string) error {
	return listAsTable(c, c.api.ListTenants(ctx), "", []string{"TENANT", "CREATED", "NAME"}, func(tenant domain.Tenant) []string {
		return []string{string(tenant.ID), tenant.CreatedAt.Local().Format(time.DateOnly), string(tenant.Name)}
	})
}
