package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// nextVersion is the flags of profile save and profile propose.
type nextVersion struct {
	given           domain.Defaults
	file, functions string
	fresh, yes      bool
	reason          string
}

func (n *nextVersion) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&n.fresh, "fresh", false, "keep nothing of the current version")
	flags.StringVar(&n.file, "from", "", "start from this YAML or JSON `file`, and not from the current version")
	flags.StringVar(&n.functions, "functions", "", "a `file` of Starlark definitions that every script can call")
	addContractFlags(flags, &n.given)
}

func (n *nextVersion) content(ctx context.Context, c *console, args []string) (domain.ProfileRequest, error) {
	var profile domain.Profile
	var err error
	switch {
	case n.file != "" && n.fresh:
		err = errors.New("give --from or --fresh, not both; --from already keeps nothing of the current version")
	case n.file != "":
		profile.ProfileRequest, err = readProfile(n.file)
	case !n.fresh:
		if profile, err = c.api.GetProfile(ctx, args[0], 0); client.CodeOf(err) == domain.CodeNotFound {
			profile, err = domain.Profile{}, nil
		}
	}
	if err == nil && len(args) > 1 {
		profile.Instructions, err = c.text(ctx, args[1])
	}
	if err == nil && n.functions != "" {
		profile.Functions, err = readText(n.functions, domain.MaxTextBytes)
		profile.Functions = plaintext.LF(profile.Functions)
	}
	if err != nil {
		return domain.ProfileRequest{}, err
	}
	profile.Name, profile.Defaults = args[0], n.given.Or(profile.Defaults)
	return profile.ProfileRequest, nil
}

func (n *nextVersion) save(ctx context.Context, c *console, args []string) error {
	content, err := n.content(ctx, c, args)
	if err != nil {
		return err
	}
	review, err := c.api.DiffProfile(ctx, domain.ProfileChoice{Profile: &content})
	if err != nil {
		return err
	}
	if review.Replaces > 0 && len(review.Differences) > 0 && !c.json {
		c.showReview(review, "")
		c.blank()
		if !n.yes && c.keys.terminal != nil {
			if answer, _ := c.askAfresh(ctx, "Make this the current version? [y/N]"); !isYes(answer) { // No answer is a no.
				return errors.New("not saved")
			}
		}
	}
	profile, err := c.api.SaveProfile(ctx, content)
	if err != nil {
		return err
	}
	return report(c, profile, func() {
		c.say("Saved version %d of %s. Use it with:", profile.Version, profile.Name)
		c.suggest("run INSTRUCTIONS --profile %s", profile.Name)
	})
}

func (n *nextVersion) propose(ctx context.Context, c *console, args []string) error {
	content, err := n.content(ctx, c, args)
	if err != nil {
		return err
	}
	call, err := c.api.ProposeProfile(ctx, domain.ProfileProposal{ProfileChange: content.Change(), Reason: n.reason})
	switch {
	case err != nil:
		return err
	case call.Error != nil:
		return fmt.Errorf("it was not proposed: %w", call.Error)
	case call.ProposalID == "":
		return fmt.Errorf("no worker has checked it yet; see: %s", c.commandLine("follow %s", call.RunID))
	}
	proposal, err := c.api.GetProposal(ctx, call.ProposalID)
	if err == nil && !c.json {
		err = c.showAdmission(ctx, proposal)
	}
	if err != nil {
		return err
	}
	return report(c, proposal, func() {
		c.say("It is proposed. Nothing changes until you admit it with:")
		c.suggest("approve %s", proposal.ID)
	})
}

func rollBack(ctx context.Context, c *console, args []string) error {
	wanted, err := c.findProfile(ctx, args[0])
	if err != nil {
		return err
	}
	var request domain.RollbackRequest
	if wanted.Name != args[0] {
		request.Version = wanted.Version
	}
	profile, err := c.api.RollBackProfile(ctx, wanted.Name, request)
	if err != nil {
		return err
	}
	return report(c, profile, func() {
		c.say("Version %d of %s is current again. Open runs keep theirs.", profile.Version, profile.Name)
	})
}
