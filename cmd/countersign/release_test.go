package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/compat"
)

// listCommands names each command, each way to give it a flag, and the flag's default.
func listCommands(t *testing.T, command *cobra.Command) (facts []string) {
	path := command.CommandPath()
	facts = append(facts, path)
	for _, alias := range command.Aliases {
		facts = append(facts, command.Parent().CommandPath()+" "+alias)
	}
	require.NoError(t, command.ParseFlags(nil)) // This gives it the flags that it inherits.
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		spelling := path + " --" + flag.Name
		if flag.NoOptDefVal == "" {
			spelling += " VALUE"
		}
		facts = append(facts, strings.TrimSpace(spelling+" "+flag.DefValue))
		if flag.Shorthand != "" {
			facts = append(facts, spelling+" is also -"+flag.Shorthand)
		}
		if variable := "COUNTERSIGN_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); sets(t, variable, command, flag) {
			facts = append(facts, spelling+" is also "+variable)
		}
	})
	for _, child := range command.Commands() {
		facts = append(facts, listCommands(t, child)...)
	}
	return facts
}

// watched is a flag's value that only notes being set.
type watched struct {
	pflag.Value
	set bool
}

func (w *watched) Set(string) error { w.set = true; return nil }

// sets tries whether a variable reaches a flag.
func sets(t *testing.T, variable string, command *cobra.Command, flag *pflag.Flag) bool {
	value := &watched{Value: flag.Value}
	flag.Value = value
	t.Setenv(variable, "1")
	require.NoError(t, command.Root().PersistentPreRunE(command, nil))
	require.NoError(t, os.Unsetenv(variable))
	flag.Value = value.Value
	return value.set
}

func TestReleasedCommandsStillExist(t *testing.T) {
	compat.Keep(t, "commands.txt", compat.Listing(listCommands(t, newRoot())), compat.LinesLost)
}

func TestAChangedCommandIsNoticed(t *testing.T) {
	frozen := compat.Listing(listCommands(t, newRoot()))
	for words, change := range map[string]func(serve *cobra.Command){
		"countersign serve: ":                   func(serve *cobra.Command) { serve.Use = "start" },
		"serve --listen VALUE " + defaultListen: func(serve *cobra.Command) { serve.Flag("listen").DefValue = ":80" },
		"serve --no-worker":                     func(serve *cobra.Command) { serve.Flag("no-worker").NoOptDefVal = "" },
		"is also COUNTERSIGN_LISTEN": func(serve *cobra.Command) {
			serve.Root().PersistentPreRunE = func(*cobra.Command, []string) error { return nil }
		},
	} {
		root := newRoot()
		serve, _, err := root.Find([]string{"serve"})
		require.NoError(t, err)
		change(serve)
		lost, err := compat.LinesLost(frozen, compat.Listing(listCommands(t, root)))
		require.NoError(t, err)
		assert.Contains(t, strings.Join(lost, "\n"), words)
	}
}
