package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/plaintext"
)

func profileCommand() *cobra.Command {
	next := &profileOptions{}
	save := clientCommand("save NAME [INSTRUCTIONS|-]", "Add a profile, or admit its next version, which keeps what you leave out", next.save)
	save.Flags().BoolVarP(&next.yes, "yes", "y", false, "do not ask, even at a terminal")
	propose := clientCommand("propose NAME [INSTRUCTIONS|-]", "Propose the next version, to be evaluated and approved", next.propose)
	propose.Flags().StringVar(&next.reason, "reason", "", "why, as `text` for whoever decides")
	next.addFlags(save.Flags())
	next.addFlags(propose.Flags())
	return parentCommand("profile", "Keep named instructions and defaults, and decide on their versions", save, propose,
		clientCommand("diff CANDIDATE", "Compare a proposal, NAME@VERSION or a file with the current version", diffProfile),
		clientCommand("rollback NAME[@VERSION]", "Go back to the version before, or to a named one", rollBack),
		listCommand("List profiles at their current versions", listProfiles),
		clientCommand("show NAME[@VERSION]", "Show a profile, and who admitted which version", showProfile))
}

func listProfiles(ctx context.Context, c *console, _ []string) error {
	return listAsTable(c, c.api.ListProfiles(ctx), "No profiles.", []string{"PROFILE", "VERSION", "INSTRUCTIONS"}, func(profile domain.Profile) []string {
		return []string{profile.Name, strconv.Itoa(profile.Version), titleOf(profile.Instructions)}
	})
}

func showProfile(ctx context.Context, c *console, args []string) error {
	profile, err := c.findProfile(ctx, args[0])
	if err != nil {
		return err
	}
	admissions, err := c.api.ListAdmissions(ctx, profile.Name).All()
	if err != nil && client.CodeOf(err) != domain.CodeNotFound { // A profile that has only been evaluated has none.
		return err
	}
	return report(c, profile, func() {
		c.say("Profile %s@%d, from %s", profile.Name, profile.Version, timeText(profile.CreatedAt))
		c.showSettings(profile.Defaults)
		for _, text := range []string{profile.Instructions, profile.Functions} {
			if text != "" {
				c.blank()
				c.block(text)
			}
		}
		c.blank()
		if !profile.Admitted {
			c.say("This version has only been evaluated, and never admitted.")
		}
		for _, admission := range admissions {
			c.field(fmt.Sprint("Version ", admission.Version), joined(fmt.Sprintf("%s by %s at %s",
				strings.ReplaceAll(string(admission.Kind), "_", " "), actorText(admission.By), timeText(admission.At)), string(admission.ProposalID)))
		}
	})
}

// findProfile takes NAME for the current version, or NAME@VERSION.
func (c *console) findProfile(ctx context.Context, given string) (domain.Profile, error) {
	name, number, pinned := strings.Cut(given, "@")
	version, err := strconv.Atoi(number)
	if name == "" || (pinned && (err != nil || version < 1)) {
		return domain.Profile{}, fmt.Errorf("%q is not a profile such as triage or triage@2", display.Gist(given, titleLength))
	}
	profile, err := c.api.GetProfile(ctx, name, version)
	if client.CodeOf(err) == domain.CodeNotFound {
		return profile, fmt.Errorf("there is no profile %s; see: %s", given, c.commandLine("profile list"))
	}
	return profile, err
}

// profileOptions are the flags of profile save and profile propose.
type profileOptions struct {
	given           domain.Defaults
	file, functions string
	fresh, yes      bool
	reason          string
}

func (n *profileOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&n.fresh, "fresh", false, "keep nothing of the current version")
	flags.StringVar(&n.file, "from", "", "start from this YAML or JSON `file`, and not from the current version")
	flags.StringVar(&n.functions, "functions", "", "a `file` of Starlark definitions that every script can call")
	addContractFlags(flags, &n.given)
}

func (n *profileOptions) content(ctx context.Context, c *console, args []string) (domain.ProfileRequest, error) {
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

func (n *profileOptions) save(ctx context.Context, c *console, args []string) error {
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
		if !n.yes && c.keys.terminal != nil && !c.confirm(ctx, "Make this the current version?") {
			return errors.New("not saved")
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

func (n *profileOptions) propose(ctx context.Context, c *console, args []string) error {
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
