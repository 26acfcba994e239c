package cli

import (
	"context"
	"errors"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// impactOf says what a change would do to the actions that wait, or returns "" if it would do nothing.
func (c *console) impactOf(ctx context.Context, change string, query domain.ImpactQuery) (string, error) {
	impact, err := c.api.GetImpact(ctx, query)
	if err != nil || impact.None() || c.json {
		return "", err
	}
	return display.Impact(change, impact), nil
}

// sayImpact tells that before the change. At a terminal it also asks whether to go on.
func (c *console) sayImpact(ctx context.Context, change string, query domain.ImpactQuery) error {
	impact, err := c.api.GetImpact(ctx, query)
	if err != nil {
		return err
	}
	return c.confirmImpact(ctx, change, impact)
}

// confirmImpact is sayImpact for an impact that is already known.
func (c *console) confirmImpact(ctx context.Context, change string, impact domain.Impact) error {
	if impact.None() || c.json {
		return nil
	}
	if c.say("%s", display.Impact(change, impact)); c.keys.terminal == nil {
		return nil
	}
	if answer, _ := c.askAfresh(ctx, "Go on? [y/N]"); !isYes(answer) {
		return errors.New("nothing was changed")
	}
	return nil
}
