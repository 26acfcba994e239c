package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// approveOptions are the flags of approve.
type approveOptions struct {
	digest                     string
	yes, allow, despiteRestore bool
	changes                    grantLimits
}

func approveCommand() *cobra.Command {
	a := &approveOptions{}
	command := clientCommand("approve [PROPOSAL]", "Read a proposal and approve exactly that, or go through all that wait", a.run)
	command.Flags().StringVar(&a.digest, "digest", "", "approve without asking, if the proposal has this `digest`")
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "approve without asking")
	command.Flags().BoolVar(&a.allow, "allow", false, "also give a grant for similar ones, starting from the server's suggestion")
	command.Flags().BoolVar(&a.despiteRestore, "despite-restore", false, "with --yes or --digest: approve it although it may have been carried out before a restore")
	a.changes.addChangeFlags(command.Flags())
	command.MarkFlagsMutuallyExclusive("digest", "yes")
	command.MarkFlagsMutuallyExclusive("until", "expires-in")
	return command
}

func (a *approveOptions) unasked() bool { return a.yes || a.digest != "" }

func (a *approveOptions) run(ctx context.Context, c *console, args []string) error {
	if !a.allow && a.changes.any() {
		return errors.New("the flags that change a grant, such as --to and --max-uses, go with --allow")
	}
	if len(args) == 0 {
		if a.unasked() || a.allow || a.despiteRestore || c.json {
			return errors.New("name the proposal; without one, approve takes no flags and asks about each that waits")
		}
		return c.reviewWaiting(ctx)
	}
	proposal, err := c.findProposal(ctx, args[0])
	if err != nil {
		return err
	}
	if !c.json {
		if a.unasked() { // Nobody waits to read what the account would say.
			c.showProposal(ctx, proposal)
		} else {
			c.showToDecide(ctx, proposal)
		}
		c.showAsker(ctx, proposal.RunID)
		if err := c.showAdmission(ctx, proposal); err != nil {
			return err
		}
		c.blank()
	}
	if err := c.mayDecide(proposal); err != nil {
		return err
	}
	if proposal.Status == domain.ProposalPending && !c.awaitsMe(proposal) && a.digest == "" && !a.allow {
		return report(c, proposal, func() { c.showWaiting(proposal) })
	}
	already := proposal.Status != domain.ProposalPending
	if already && a.allow {
		return fmt.Errorf("the proposal is %s, so give the grant by itself; see: countersign grant create --help", proposal.Status)
	}
	grant, err := a.consent(ctx, c, proposal)
	if err == nil && a.digest != "" {
		proposal, err = c.approve(ctx, proposal.ID, domain.ApproveRequest{Digest: domain.Digest(a.digest), Grant: grant, DespiteRestore: a.despiteRestore})
	} else if err == nil {
		proposal, err = c.approveShown(ctx, proposal, grant)
	}
	if err != nil {
		return err
	}
	defer c.offerNext(ctx, proposal)
	return report(c, proposal, func() {
		if already {
			c.say("It had been approved already, and is %s. Nothing more is done.", proposal.Status)
			return
		}
		if proposal.CameBackLate() && len(proposal.Approvals) == 0 {
			c.say("Not sent: %s.", proposal.Error.Message)
			c.suggest("approve %s", proposal.ID)
			return
		}
		if proposal.Status == domain.ProposalPending {
			c.showWaiting(proposal)
			return
		}
		if proposal.Scheduled() {
			c.say("Approved. It waits until %s. To withdraw it before then:", proposal.SendTime())
			c.suggest("reject %s", proposal.ID)
			return
		}
		c.say("Approved. See it go with:")
		c.suggest("follow %s", proposal.RunID)
	})
}

// consent returns no error if the proposal is to be approved, and the grant to give with it, if any.
func (a *approveOptions) consent(ctx context.Context, c *console, proposal domain.Proposal) (*domain.GrantRequest, error) {
	switch unasked := a.unasked(); {
	case unasked && proposal.Status == domain.ProposalPending && proposal.MayBeDone() && !a.despiteRestore:
		return nil, errors.New("not approved: it may have been carried out before the records were restored; check, and add --despite-restore")
	case unasked && a.allow:
		grant, err := c.suggestGrant(ctx, proposal, a.changes)
		return &grant, err
	case unasked, proposal.Status == domain.ProposalApproved:
		return nil, nil //nolint:nilnil // A plain yes.
	case proposal.Status != domain.ProposalPending:
		return nil, proposal.RequireUnclaimed()
	case c.json:
		return nil, errors.New("--json asks nothing, so give --digest or --yes")
	}
	open, stop := c.whilePending(ctx, proposal)
	defer stop()
	grant, err := a.ask(open, c, proposal)
	switch {
	case errors.Is(err, errDecidedElsewhere):
		return nil, fmt.Errorf("it was decided elsewhere, or has lapsed; see: %s", c.commandLine("show %s", proposal.ID))
	case errors.Is(err, io.EOF), errors.Is(err, errWentBack):
		return nil, errors.New("not approved; it stays pending until you approve, edit or reject it")
	default:
		return grant, err
	}
}

func (a *approveOptions) ask(open context.Context, c *console, proposal domain.Proposal) (*domain.GrantRequest, error) {
	if !a.allow {
		prompt := "Approve exactly this? [y/N]"
		if others := c.afterMyYes(proposal); others != nil {
			prompt = fmt.Sprintf("It also needs %s. Say yes to exactly this? [y/N]", others)
		} else if c.mayGrant(proposal) {
			prompt = "Approve exactly this? [y/N, or g to allow similar ones]"
		}
		if answer, err := c.askAfterShowing(open, prompt); err != nil || isYes(answer) {
			return nil, err
		} else if !strings.EqualFold(answer, "g") {
			return nil, errWentBack
		}
	}
	grant, err := c.confirmGrant(open, proposal, a.changes)
	return &grant, err
}

func rejectCommand() *cobra.Command {
	var reason string
	command := clientCommand("reject PROPOSAL", "Say no to a proposal", withRecord((*console).findProposal, func(ctx context.Context, c *console, proposal domain.Proposal) (err error) {
		if proposal, err = c.reject(ctx, proposal, reason); err != nil {
			return err
		}
		defer c.offerNext(ctx, proposal)
		return report(c, proposal, func() { c.say("Rejected %s.", display.Action(proposal.Action)) })
	}))
	command.Flags().StringVar(&reason, "reason", "", "why; the agent reads this")
	return command
}

// approveShown computes the digest from the terms on the screen, so that it cannot approve anything else.
func (c *console) approveShown(ctx context.Context, shown domain.Proposal, grant *domain.GrantRequest) (domain.Proposal, error) {
	digest, err := domain.DigestOfJSON(shown.Terms)
	if err != nil {
		return shown, err
	}
	if digest != shown.Digest {
		return shown, fmt.Errorf("not approved: what was shown of %s does not match its digest; the server may be newer than this program", shown.ID)
	}
	return c.approve(ctx, shown.ID, domain.ApproveRequest{Digest: digest, Grant: grant, DespiteRestore: shown.MayBeDone()})
}

func (c *console) approve(ctx context.Context, id domain.ProposalID, request domain.ApproveRequest) (domain.Proposal, error) {
	approved, err := withRetry(ctx, c, func() (domain.Proposal, error) { return c.api.ApproveProposal(ctx, id, request) })
	if err == nil && request.Grant != nil && !c.json && !c.inDemo {
		c.say("To see or end your grants:")
		c.suggest("grant list")
	}
	return approved, err
}

func (c *console) reject(ctx context.Context, proposal domain.Proposal, reason string) (domain.Proposal, error) {
	return withRetry(ctx, c, func() (domain.Proposal, error) {
		return c.api.RejectProposal(ctx, proposal.ID, domain.RejectRequest{Reason: reason})
	})
}
