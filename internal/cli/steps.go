package cli

import (
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func (c *console) showSteps(steps []domain.Step) {
	if len(steps) > 0 {
		c.blank()
		c.say("Steps")
	}
	for _, step := range steps {
		c.say("%5d  %-9s  %s%s", step.Number, step.Status, step.Kind, ifSet(" %s", step.Tool))
		attempts := step.Attempts
		if earlier := len(attempts) - domain.MaxFailures; earlier > 0 {
			c.field("", display.Counted(earlier, "earlier attempt")+" left out")
			attempts = attempts[earlier:]
		}
		for _, attempt := range attempts {
			for _, route := range attempt.Routes {
				c.showRoute(route)
			}
			if attempt.Error != nil {
				c.field("", fmt.Sprintf("attempt %d %s: %s", attempt.Number, attempt.Status, attempt.Error.Message))
			}
		}
	}
}

func (c *console) showRoute(route domain.Route) {
	charge := fmt.Sprintf("%d tokens reserved", route.Reserved.Tokens)
	if route.Charged != nil {
		charge = fmt.Sprintf("%d tokens%s", route.Charged.Tokens, ifSet(", %s", bound(route.Charged.CostUSD)))
	}
	c.field("", fmt.Sprintf("%s (%s): %s", route.Model, charge, route.Why))
	for _, other := range route.PassedOver {
		c.field("", fmt.Sprintf("  not %s: %s", other.Model, display.Gist(other.Reason, gistLength)))
	}
	c.field("", "  sent "+projected(route.Projection))
}

func projected(p domain.Projection) string {
	shortened := 0
	for _, results := range p.Shortened {
		shortened += results.To - results.From + 1
	}
	return joined(fmt.Sprintf("%s: revision %d", display.Counted(p.Bytes, "byte"), p.Revision), ifSet("profile %s", versioned(p.Profile)),
		ifSet("messages %s", spanned(p.Included)), ifSet("%s carried over", spanned(p.Carried)), ifSet("%s left out", spanned(p.LeftOut)),
		ifSet("%d kept as memos", p.Memos), ifSet("%d shortened", shortened), ifSet("memory %s", display.Listed(p.Memories)),
		ifSet("%d tools to look up", len(p.Unoffered)))
}

func spanned(messages domain.Range) string {
	if messages.To < max(messages.From, 1) {
		return ""
	}
	return fmt.Sprintf("%d-%d", messages.From, messages.To)
}
