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
	words, err := c.impactOf(ctx, change, query)
	if words == "" {
		return err
	}
	if c.say("%s", words); c.keys.terminal == nil {
		return nil
	}
	if answer, _ := c.askAfresh(ctx, "Go on? [y/N]"); !isYes(answer) {
		return errors.New("nothing was changed")
	}
	return nil
}
