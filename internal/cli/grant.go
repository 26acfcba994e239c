package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func grantCommand() *cobra.Command {
	return parentCommand("grant", "Allow later calls that fit a condition; list, show, revoke and reinstate grants",
		createGrantCommand(), listGrantsCommand(),
		clientCommand("show GRANT", "Show a grant and the proposals that it approved", func(ctx context.Context, c *console, args []string) error {
			return c.reportGrant(ctx, args[0])
		}),
		clientCommand("revoke GRANT", "End a grant; what it approved and is not yet claimed waits for you again", revokeGrant),
		clientCommand("reinstate GRANT", "Let a grant that a restore suspended cover calls again", reinstateGrant))
}

// granting is the flags of grant create.
type granting struct {
	limits                grantLimits
	run, workItem, holder string
	yes, preview          bool
}

func createGrantCommand() *cobra.Command {
	g := &granting{}
	command := clientCommand("create TOOL", "Show what a grant would have covered, then give it", g.create)
	command.Example = `  countersign grant create mail_send --condition 'recipients == ["ada@example.org"]' --max-uses 5`
	flags := command.Flags()
	g.limits.addFlags(flags, "required", "no limit", domain.DefaultTimeout.String())
	flags.StringVar(&g.run, "run", "", "cover only the run with this `id` (default: every run)")
	flags.StringVar(&g.workItem, "work-item", "", "cover only the runs of the Work Item with this `id`")
	flags.StringVar(&g.holder, "holder", "", "cover the runs of the agent token with this `id` (default: your own)")
	flags.BoolVarP(&g.yes, "yes", "y", false, "give it without asking")
	flags.BoolVar(&g.preview, "preview", false, "only show what it would have covered")
	command.MarkFlagsMutuallyExclusive("run", "work-item")
	command.MarkFlagsMutuallyExclusive("yes", "preview")
	return command
}

func (g *granting) create(ctx context.Context, c *console, args []string) error {
	request, err := g.request(ctx, c, domain.ToolName(args[0]))
	if err != nil {
		return err
	}
	preview, err := c.api.PreviewGrant(ctx, request)
	switch {
	case err != nil:
		return err
	case g.preview:
		return report(c, preview, func() { c.showPreview(preview) })
	case c.json && !g.yes:
		return errors.New("--json asks nothing, so give --yes or --preview")
	case !c.json:
		c.showPreview(preview)
	}
	if !g.yes {
		if answer, _ := c.askAfresh(ctx, "Give this grant? [y/N]"); !isYes(answer) {
			return errors.New("no grant was given")
		}
	}
	request.Target = preview.Grant.Target // The account that was shown, even if the tool has since moved to another.
	grant, err := c.api.CreateGrant(ctx, request)
	if err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Gave the grant. It covers later calls, and none that already waits. End it with:")
		c.suggest("grant revoke %s", grant.ID)
	})
}

func (g *granting) request(ctx context.Context, c *console, tool domain.ToolName) (domain.GrantRequest, error) {
	request := g.limits.over(domain.GrantRequest{GrantTerms: domain.GrantTerms{Tool: tool, Scope: domain.ScopeStanding}, ExpiresIn: domain.DefaultTimeout})
	if request.Condition == "" {
		return request, errors.New("say which calls it covers with --condition; --condition true covers any that names no recipient")
	}
	if request.Holder = domain.Holder(g.holder); g.holder != "" && request.Holder != domain.HolderOwner {
		token, err := only(tokenKind, g.holder, c.api.ListTokens(ctx), func(token domain.Token) domain.TokenID { return token.ID })
		if err != nil {
			return request, err
		}
		request.Holder = domain.Holder(token.ID)
	}
	switch {
	case g.run != "":
		run, err := c.findRun(ctx, g.run)
		request.Scope, request.RunID = domain.ScopeRun, run.ID
		return request, err
	case g.workItem != "":
		item, err := c.findWorkItem(ctx, g.workItem)
		request.Scope, request.WorkItemID = domain.ScopeWorkItem, item.ID
		return request, err
	default:
		return request, nil
	}
}

func listGrantsCommand() *cobra.Command {
	var filter domain.GrantFilter
	command := listCommand("List grants, newest first", func(ctx context.Context, c *console, _ []string) error {
		return listed(c, c.api.ListGrants(ctx, filter), c.showGrants)
	})
	addChoiceFlag(command.Flags(), &filter.Status, "status", "only grants with this status", "any",
		domain.GrantActive, domain.GrantSuspended, domain.GrantSpent, domain.GrantExpired, domain.GrantRevoked, domain.GrantVoid)
	command.Flags().StringVar((*string)(&filter.Tool), "tool", "", "only grants for the tool with this `name`")
	return command
}

func revokeGrant(ctx context.Context, c *console, args []string) error {
	grant, err := c.findGrant(ctx, args[0])
	if err != nil {
		return err
	}
	if grant, err = c.api.RevokeGrant(ctx, grant.ID); err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Grant %s is %s. Whatever it approved that is not yet claimed waits for you:", grant.ID, grant.Status)
		c.suggest("inbox")
	})
}
