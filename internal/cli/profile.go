package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func profileCommand() *cobra.Command {
	next := &nextVersion{}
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
	return listed(c, c.api.ListProfiles(ctx), func(profiles []domain.Profile) {
		if len(profiles) == 0 {
			c.say("No profiles.")
			return
		}
		rows := [][]string{{"PROFILE", "VERSION", "INSTRUCTIONS"}}
		for _, profile := range profiles {
			rows = append(rows, []string{profile.Name, strconv.Itoa(profile.Version), titleOf(profile.Instructions)})
		}
		c.table(rows)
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
		c.say("Profile %s@%d, from %s", profile.Name, profile.Version, moment(profile.CreatedAt))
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
				strings.ReplaceAll(string(admission.Kind), "_", " "), who(admission.By), moment(admission.At)), string(admission.ProposalID)))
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
