package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func grantCommand() *cobra.Command {
	return parentCommand("grant", "Allow later calls of a kind that you choose; list, show, revoke and reinstate grants",
		createGrantCommand(), listGrantsCommand(),
		clientCommand("show GRANT", "Show a grant and the proposals that it approved", func(ctx context.Context, c *console, args []string) error {
			return c.reportGrant(ctx, args[0])
		}),
		clientCommand("revoke GRANT", "End a grant; what it approved and is not yet claimed waits for you again", withRecord((*console).findGrant, revokeGrant)),
		clientCommand("reinstate GRANT", "Let a suspended grant cover calls again", withRecord((*console).findGrant, reinstateGrant)))
}

// grantOptions are the flags of grant create.
type grantOptions struct {
	limits                grantLimits
	money                 domain.MoneyLimits
	run, workItem, holder string
	yes, preview          bool
}

func createGrantCommand() *cobra.Command {
	g := &grantOptions{}
	command := clientCommand("create TOOL", "Show what a grant would have covered, then give it", g.create)
	flags := command.Flags()
	g.limits.addFlags(flags, "a call must fit the other flags too", "no limit", domain.DefaultTimeout.String())
	g.limits.choices.addFlags(flags, "replies, or any with --condition", "none, or any with --condition")
	flags.StringVar(&g.run, "run", "", "cover only the run with this `id` (default: every run)")
	flags.StringVar(&g.workItem, "work-item", "", "cover only the runs of the Work Item with this `id`")
	flags.StringVar(&g.holder, "holder", "", "cover the runs of the agent token with this `id` (default: your own)")
	addMoneyFlag(flags, &g.money.MaxAmount, "max-amount", "for a financial tool: the most that one call may be for")
	addMoneyFlag(flags, &g.money.MaxTotal, "max-total", "for a financial tool: the most that its calls may add up to")
	addDurationFlag(flags, &g.money.Period, "period", "the length of time for which that total holds", "the grant's whole life")
	flags.BoolVarP(&g.yes, "yes", "y", false, "give it without asking")
	flags.BoolVar(&g.preview, "preview", false, "only show what it would have covered")
	command.MarkFlagsMutuallyExclusive("run", "work-item")
	command.MarkFlagsMutuallyExclusive("until", "expires-in")
	command.MarkFlagsMutuallyExclusive("yes", "preview")
	return command
}

func addMoneyFlag(flags *pflag.FlagSet, amount *domain.Money, name, usage string) {
	flags.Func(name, usage+", as a `number` in the tool's own unit", func(text string) (err error) {
		*amount, err = domain.ParseMoney("the amount", strings.TrimSpace(text))
		return err
	})
}

func (g *grantOptions) create(ctx context.Context, c *console, args []string) error {
	request, err := g.request(ctx, c, domain.ToolName(args[0]))
	if err != nil {
		return err
	}
	preview, err := c.api.PreviewGrant(ctx, request)
	switch {
	case err != nil:
		return namingMoneyFlags(err)
	case g.preview:
		return report(c, preview, func() { c.showPreview(ctx, preview) })
	case c.json && !g.yes:
		return errors.New("--json asks nothing, so give --yes or --preview")
	case !c.json:
		c.showPreview(ctx, preview)
	}
	if !g.yes && !c.confirm(ctx, "Give this grant?") {
		return errors.New("no grant was given")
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

// namingMoneyFlags has the server's refusal of a limit name the flag that sets it.
func namingMoneyFlags(err error) error {
	if problem, is := errors.AsType[*domain.Problem](err); is && (problem.Field == "max_amount" || problem.Field == "max_total") {
		problem.Detail = strings.Replace(problem.Detail, problem.Field+":", "--"+strings.ReplaceAll(problem.Field, "_", "-"), 1)
	}
	return err
}

func (g *grantOptions) request(ctx context.Context, c *console, tool domain.ToolName) (domain.GrantRequest, error) {
	request := g.limits.applyTo(domain.GrantRequest{GrantTerms: domain.GrantTerms{Tool: tool, Scope: domain.ScopeStanding, MoneyLimits: g.money}, ExpiresIn: domain.DefaultTimeout})
	if request.Condition == "" && g.money != (domain.MoneyLimits{}) { // Its limits say which calls it covers.
		request.Condition = "true"
	}
	if g.limits.choices.any() {
		var err error
		if request.Condition, err = g.limits.choices.applyTo(tool, cautiousChoices(tool, g.limits.condition)); err != nil {
			return request, err
		}
	} else if request.Condition == "" {
		return request, errors.New("say which calls it covers with --to, --is, --starts-with, --contains or --condition, or for money with --max-amount and --max-total; " +
			"--condition true covers any that names no recipient")
	}
	if request.Holder = domain.Holder(g.holder); g.holder != "" && request.Holder != domain.HolderOwner {
		token, err := c.findToken(ctx, g.holder)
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
		return listAsTable(c, c.api.ListGrants(ctx, filter), "No grants.",
			[]string{"GRANT", "STATUS", "TOOL", "SCOPE", "USES", "ALLOWS"}, grantRow)
	})
	addChoiceFlag(command.Flags(), &filter.Status, "status", "only grants with this status", "any",
		domain.GrantActive, domain.GrantSuspended, domain.GrantSpent, domain.GrantExpired, domain.GrantRevoked, domain.GrantVoid)
	command.Flags().StringVar((*string)(&filter.Tool), "tool", "", "only grants for the tool with this `name`")
	return command
}

func revokeGrant(ctx context.Context, c *console, grant domain.Grant) (err error) {
	if grant, err = c.api.RevokeGrant(ctx, grant.ID); err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Grant %s is %s. Whatever it approved that is not yet claimed waits for you:", grant.ID, grant.Status)
		c.suggest("inbox")
	})
}

func reinstateGrant(ctx context.Context, c *console, grant domain.Grant) (err error) {
	if grant, err = c.api.ReinstateGrant(ctx, grant.ID); err != nil {
		return err
	}
	return report(c, grant, func() { c.say("Grant %s is %s.", grant.ID, grant.Status) })
}

// previewLines keeps a grant's terms on the screen when it would have covered many proposals.
const previewLines = 10

func (c *console) reportGrant(ctx context.Context, id string) error {
	grant, err := c.findGrant(ctx, id)
	if err != nil {
		return err
	}
	approved, err := c.api.ListProposals(ctx, domain.ProposalFilter{GrantID: grant.ID}).All()
	if err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Grant %s (%s)", grant.ID, grant.Status)
		c.showGrantTerms(grant)
		c.field("Given", fmt.Sprintf("by %s at %s", actorText(grant.CreatedBy), timeText(grant.CreatedAt)))
		c.field("Ended", display.GrantEnded(grant))
		if grant.EndedBy != nil && *grant.EndedBy != domain.System {
			c.field("", fmt.Sprintf("by %s at %s", actorText(*grant.EndedBy), timeText(grant.EndedAt)))
		} else if !grant.EndedAt.IsZero() {
			c.field("", "at "+timeText(grant.EndedAt))
		}
		if grant.Status == domain.GrantSuspended {
			c.say("Your passkeys changed, or the records were restored from a backup. After a restore, it may have been revoked since. Decide with:")
			c.suggest("grant reinstate %s", grant.ID)
			c.suggest("grant revoke %s", grant.ID)
		}
		for _, proposal := range approved {
			c.field("Proposal", fmt.Sprintf("%s (%s) %s", proposal.ID, proposal.Status, display.Action(proposal.Action)))
		}
	})
}

func (c *console) showGrantTerms(grant domain.Grant) {
	c.field("Allows", display.Grant(grant, time.Now()))
	label := "No limit on"
	for _, words := range display.Unlimited(grant) {
		c.field(label, words)
		label = ""
	}
	c.field("Discloses", display.Disclosure(grant))
	c.field("Target", string(grant.Target))
	c.field("Scope", scopeOf(grant))
	if grant.Holder == domain.HolderOwner {
		c.field("Holder", "you, in the runs that you start, and no agent token")
	} else {
		c.field("Holder", "the agent token "+string(grant.Holder))
	}
	c.field("Uses", usesOf(grant))
	c.field("Spent", display.Spent(grant))
	c.field("Expires", timeText(grant.ExpiresAt))
	c.field("As CEL", string(grant.Tool)+" if "+grant.Condition)
}

func scopeOf(grant domain.Grant) string {
	return string(grant.Scope) + ifSet(" %s", grant.RunID) + ifSet(" %s", grant.WorkItemID) + andChildren(grant)
}

func andChildren(grant domain.Grant) string {
	if grant.Inherit {
		return ", children too"
	}
	return ""
}

func usesOf(grant domain.Grant) string {
	if grant.MaxUses == 0 {
		return fmt.Sprintf("%d, no limit", grant.Uses)
	}
	return fmt.Sprintf("%d of %d", grant.Uses, grant.MaxUses)
}

func (c *console) showPreview(ctx context.Context, preview domain.GrantPreview) {
	c.say("This grant would approve later calls without asking you:")
	c.showGrantTerms(preview.Grant)
	c.field("Left empty", ifSet("%s, or the call is not covered", display.Listed(preview.MustBeEmpty)))
	c.say("%s", display.Coverage(preview))
	for _, past := range preview.Covered[:min(len(preview.Covered), previewLines)] {
		what := display.Gist(past.Effect, gistLength) // This is the same for every call of some tools.
		if proposal, err := c.api.GetProposal(ctx, past.ID); err == nil {
			what = display.Action(proposal.Action)
		}
		c.field(string(past.Status), fmt.Sprintf("%s %s", past.ID, what))
	}
	if more := len(preview.Covered) - previewLines; more > 0 {
		c.field("", fmt.Sprintf("and %d more", more))
	}
	c.blank()
}

func grantRow(grant domain.Grant) []string {
	return []string{string(grant.ID), string(grant.Status), string(grant.Tool), string(grant.Scope) + andChildren(grant), usesOf(grant),
		joined(display.Gist(display.Grant(grant, time.Now()), gistLength)+".", display.GrantEnded(grant))}
}
