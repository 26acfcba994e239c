package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

// PolicyText returns the tenant's own rules as YAML, with the policy's version.
func (c *Control) PolicyText(ctx context.Context, caller domain.Caller) (text string, version int, err error) {
	policy, err := c.Policy(ctx, caller)
	if err != nil {
		return "", 0, err
	}
	text, err = config.FormatRules(policy.Tenant)
	return text, policy.Version, err
}

// SetPolicyText is SetPolicy for rules in that form.
func (c *Control) SetPolicyText(ctx context.Context, caller domain.Caller, text string, replaces int) error {
	if err := cmp.Or(caller.RequireAdmin("change the policy"), domain.CheckText("rules", text)); err != nil {
		return err
	}
	rules, err := config.ParseRules("rules", text)
	if err == nil {
		_, err = c.SetPolicy(ctx, caller, domain.PolicyRequest{Assurance: rules, Replaces: replaces})
	}
	return err
}
