package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/internal/ops/version"
)

// addVersion gives the program a version command, and a --version flag that prints the same.
func addVersion(root *cobra.Command) {
	command := &cobra.Command{Use: "version", Short: "Print this program's version, commit and platform", Args: argumentsOfUse,
		RunE: func(command *cobra.Command, _ []string) error {
			text, err := versionText(command)
			newScreen(command.OutOrStdout()).write(text)
			return err
		}}
	command.Flags().Bool("json", false, "print them as JSON")
	root.AddCommand(command)

	root.Version = version.Current().Version
	cobra.AddTemplateFunc("versionText", versionText)
	root.SetVersionTemplate("{{versionText .}}")
}

func versionText(command *cobra.Command) (string, error) {
	if asJSON, err := command.Flags().GetBool("json"); !asJSON {
		return "countersign " + version.Current().String() + "\n", err
	}
	var text strings.Builder
	err := writeJSON(&text, version.Current())
	return text.String(), err
}
