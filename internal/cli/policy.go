package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/plaintext"
)

func policyCommand() *cobra.Command {
	return parentCommand("policy", "Show and set your tenant's Assurance rules",
		clientCommand("show", "Print the rules as YAML that policy set takes", showPolicy),
		setPolicyCommand())
}

func showPolicy(ctx context.Context, c *console, _ []string) error {
	policy, err := c.api.GetPolicy(ctx)
	if err != nil {
		return err
	}
	own, ownErr := config.FormatRules(policy.Tenant)
	servers, serversErr := config.FormatRules(policy.Rules)
	if err := domain.FirstError(ownErr, serversErr); err != nil {
		return err
	}
	return report(c, policy, func() {
		c.verbatim(fmt.Sprintf("# Version %d. These come from the server's config, and hold as well:", policy.Version))
		for line := range strings.Lines(servers) {
			c.verbatim("#   " + strings.TrimSuffix(line, "\n"))
		}
		for line := range strings.Lines(own) {
			c.verbatim(strings.TrimSuffix(line, "\n"))
		}
	})
}

// assuranceSection passes over comments, in which policy show prints the server's rules.
var assuranceSection = regexp.MustCompile(`(?m)^[^#\n]*assurance`)

func setPolicyCommand() *cobra.Command {
	var request domain.PolicyRequest
	command := clientCommand("set FILE", "Replace the tenant's own rules, which voids its open proposals", func(ctx context.Context, c *console, args []string) error {
		text, err := readText(args[0], domain.MaxTextBytes)
		if err != nil {
			return err
		}
		if request.Assurance, err = config.ParseRules(args[0], text); err != nil {
			return err
		}
		if !assuranceSection.MatchString(plaintext.LF(text)) {
			return fmt.Errorf("%s has no assurance section; to have no rules, write assurance: {}", args[0])
		}
		before, err := c.api.GetPolicy(ctx)
		if err != nil {
			return err
		}
		impact, err := c.api.PreviewPolicy(ctx, request)
		if err != nil {
			return err
		}
		if err := c.confirmImpact(ctx, "Changing the rules", impact); err != nil {
			return err
		}
		policy, err := c.api.SetPolicy(ctx, request)
		if err != nil {
			return err
		}
		return report(c, policy, func() {
			if policy.Version == before.Version {
				c.say("Those are the rules already, at version %d.", policy.Version)
			} else {
				c.say("The policy is now at version %d. Any proposal that had not been claimed is void.", policy.Version)
			}
		})
	})
	addCountFlag(command.Flags(), &request.Replaces, "replaces", math.MaxInt32, "refuse if the policy is no longer at this version")
	return command
}

// sayImpact says what a change would do to the actions that wait. At a terminal it also asks whether to go on.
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
	if !c.confirm(ctx, "Go on?") {
		return errors.New("nothing was changed")
	}
	return nil
}
