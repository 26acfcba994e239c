package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

func profileCommand() *cobra.Command {
	return parentCommand("profile", "Save, list and show named instructions and defaults",
		saveProfileCommand(),
		clientCommand("list", "List profiles at their newest versions", listProfiles),
		clientCommand("show NAME[@VERSION]", "Show a profile", showProfile))
}

func saveProfileCommand() *cobra.Command {
	var given domain.Defaults
	var fresh bool
	command := clientCommand("save NAME [INSTRUCTIONS|-]", "Add a profile, or its next version, which keeps what you leave out",
		func(ctx context.Context, c *console, args []string) error {
			profile, err := c.api.Profile(ctx, args[0], 0)
			if client.CodeOf(err) == domain.CodeNotFound || fresh {
				profile, err = domain.Profile{}, nil
			}
			if err == nil && len(args) > 1 {
				profile.Instructions, err = c.text(ctx, args[1])
			}
			if err != nil {
				return err
			}
			profile.Name, profile.Defaults = args[0], defaultsOf(under(profile, requestFor(given)))
			if err := profile.Defaults.Check(); err != nil { // A schema that is not JSON could not even be sent.
				return err
			}
			if profile, err = c.api.SaveProfile(ctx, profile.ProfileRequest); err != nil {
				return err
			}
			return report(c, profile, func() {
				c.say("Saved version %d of %s. Use it with:", profile.Version, profile.Name)
				c.suggest("run INSTRUCTIONS --profile %s", profile.Name)
			})
		})
	command.Flags().BoolVar(&fresh, "fresh", false, "keep nothing of the version before")
	addContractFlags(command.Flags(), &given)
	return command
}

func listProfiles(ctx context.Context, c *console, _ []string) error {
	profiles, err := c.api.Profiles(ctx).All()
	if err != nil {
		return err
	}
	return report(c, items[domain.Profile]{profiles}, func() {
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
	return report(c, profile, func() {
		c.say("Profile %s@%d, from %s", profile.Name, profile.Version, moment(profile.CreatedAt))
		c.showDefaults(profile.Defaults)
		if profile.Instructions != "" {
			c.blank()
			c.block(profile.Instructions)
		}
	})
}

// findProfile takes NAME for the newest version, or NAME@VERSION.
func (c *console) findProfile(ctx context.Context, given string) (domain.Profile, error) {
	name, number, pinned := strings.Cut(given, "@")
	version, err := strconv.Atoi(number)
	if name == "" || (pinned && (err != nil || version < 1)) {
		return domain.Profile{}, fmt.Errorf("%q is not a profile such as triage or triage@2", legible.Gist(given, titleLength))
	}
	profile, err := c.api.Profile(ctx, name, version)
	if client.CodeOf(err) == domain.CodeNotFound {
		return profile, fmt.Errorf("there is no profile %s; see: %s", given, c.commandLine("profile list"))
	}
	return profile, err
}
