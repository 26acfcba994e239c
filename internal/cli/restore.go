package cli

import (
	"context"

	"github.com/countersign/countersign/domain"
)

func reinstateGrant(ctx context.Context, c *console, args []string) error {
	grant, err := c.findGrant(ctx, args[0])
	if err != nil {
		return err
	}
	if grant, err = c.api.ReinstateGrant(ctx, grant.ID); err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Grant %s is %s. Its uses (%s) leave out any between the backup and the restore.", grant.ID, grant.Status, usesOf(grant))
	})
}

func reinstateToken(ctx context.Context, c *console, args []string) error {
	token, err := only(tokenKind, args[0], c.api.ListTokens(ctx), func(token domain.Token) domain.TokenID { return token.ID })
	if err != nil {
		return err
	}
	if token, err = c.api.ReinstateToken(ctx, token.ID); err != nil {
		return err
	}
	return report(c, token, func() { c.say("%s (%s) can be used again.", token.ID, token.Name) })
}
