package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func draftCommand() *cobra.Command {
	var detach bool
	command := clientCommand("draft PROPOSAL", "Leave a proposed mail as a draft in your mail program, instead of sending it", withRecord((*console).findProposal, func(ctx context.Context, c *console, mail domain.Proposal) error {
		call, err := c.api.DraftProposal(ctx, mail.ID, domain.DraftRequest{Digest: mail.Digest})
		if err != nil {
			return err
		}
		return c.followCall(ctx, call, detach, "saves the draft")
	}))
	addDetachFlag(command.Flags(), &detach)
	return command
}

// keepAsDraft turns a mail under review into a draft, and returns the mail as it then stands.
func (c *console) keepAsDraft(ctx context.Context, mail domain.Proposal) (domain.Proposal, error) {
	call, err := c.api.DraftProposal(ctx, mail.ID, domain.DraftRequest{Digest: mail.Digest})
	if err != nil {
		return mail, err
	}
	if c.inDemo {
		c.say("It will not be sent, and is being saved as a draft.")
	} else {
		c.say("It will not be sent. See its draft saved with:")
		c.suggest("follow %s", call.RunID)
	}
	return c.getProposal(ctx, mail.ID)
}

// followCall follows the run of a single call. That run completes even if its call was denied, so the call gives the result.
func (c *console) followCall(ctx context.Context, call domain.Call, detach bool, purpose string) error {
	run, err := c.api.GetRun(ctx, call.RunID)
	if err != nil {
		return err
	}
	if err := c.followOrDetach(ctx, run, detach); err != nil || detach || ctx.Err() != nil {
		return err
	}
	if call, err = c.api.GetCall(ctx, run.ID, call.ID, 0); err == nil && call.Error != nil {
		return fmt.Errorf("the call that %s is %s: %w", purpose, call.Status, call.Error)
	}
	return err
}
