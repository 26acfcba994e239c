// Package cli is the command-line client. It talks to a server only through the Go client, so it can do nothing that the
// API cannot. NewRoot lists the commands and Execute runs one. To add a command, make it with clientCommand, whose action
// is given a console, and end it with report, which prints either JSON or text for a person. All text reaches the terminal
// through a screen, which keeps what a model or a mail wrote from passing for the program's own words.
// What a command's help says beyond its summary and flags is in help.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/version"
)

// ServerGroup is the heading under which help lists the commands that start a server.
const ServerGroup = "server"

// LocalServer is a server inside this process.
type LocalServer struct {
	URL, Token string
	Stop       func() error
}

// ModelChoice is where the demo's server finds its models. With none, a script stands in for one.
type ModelChoice struct{ ConfigFile, Name string }

// StartServer starts the demo's server. It is handed in, so that this package does not link Temporal's.
type StartServer func(context.Context, datadir.Dir, ModelChoice) (LocalServer, error)

// NewRoot returns the program's command with every client command.
func NewRoot(start StartServer) *cobra.Command {
	root := &cobra.Command{
		Use:               "countersign",
		Short:             "Let an agent do long work, and act only with your exact consent",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return fromEnvironment(command.Flags()) },
	}
	root.PersistentFlags().String("data-dir", "", "the server's data folder (default: .countersign in your home folder)")
	// Each client command has these itself. They are here too, so that they can stand before its name.
	addClientFlags(root.Flags())
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see: %s --help", err, command.CommandPath())
	})
	cobra.EnableCommandSorting = false
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("daily", "Every day:", runCommand(), inboxCommand(), approveCommand(), listRunsCommand(), searchCommand(), loginCommand())
	group(ServerGroup, "Start:", demoCommand(start))
	group("work", "Work:", followCommand(), showCommand(), filesCommand(), steerCommand(), followUpCommand(), reviseCommand(), routineCommand(),
		pauseCommand(), resumeCommand(), retryCommand(), cancelCommand())
	group("decide", "Decide:", scheduledCommand(), reviewCommand(), attachmentCommand(), rejectCommand(), editCommand(), draftCommand(), answerCommand(), settleCommand(), dismissCommand(),
		lookCommand(), proposeAgainCommand(), grantCommand(), undoCommand())
	group("agent", "Agent:", memoryCommand(), profileCommand(), caseCommand(), evalCommand(), modelCommand(), usageCommand())
	group("tools", "Tools:", toolCommand(), callCommand(), claimCommand(), reportCommand())
	group("prove", "Prove:", auditCommand(), evidenceCommand(), verifyCommand(), keyCommand(), eraseCommand())
	group("team", "Team:", personCommand(), policyCommand(), tenantCommand())
	group("access", "Access:", passkeyCommand(), connectCommand(), disconnectCommand(), tokenCommand(), siteCommand(), webhookCommand(), mcpCommand(), sandboxCommand())
	addVersion(root)
	addHelp(root)
	return root
}

// parentCommand fails without a subcommand that it knows, where cobra would print help and succeed.
func parentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, SuggestFor: []string{name + "s"}, RunE: func(*cobra.Command, []string) error {
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		return fmt.Errorf("usage: countersign %s %s", name, strings.Join(names, "|"))
	}}
	addClientFlags(parent.Flags())
	parent.AddCommand(children...)
	return parent
}

// environmentFlags are the flags that a COUNTERSIGN_* variable can also set. None of them decides anything for the owner.
var environmentFlags = []string{"data-dir", "listen", "public-url", "config", "database-url", "temporal-address", "model", "no-worker", "drain-delay", "server", "token",
	"log-format", "log-level", "metrics-listen"}

func variableOf(flag string) string {
	return "COUNTERSIGN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func fromEnvironment(flags *pflag.FlagSet) error {
	for _, name := range environmentFlags {
		variable := variableOf(name)
		if flag, value := flags.Lookup(name), os.Getenv(variable); flag != nil && !flag.Changed && value != "" {
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

// DataDir returns the data folder that a command was given, or the default.
func DataDir(command *cobra.Command) (datadir.Dir, error) {
	given := command.Flag("data-dir").Value.String()
	if given == "" {
		return datadir.Default()
	}
	path, err := filepath.Abs(given)
	return datadir.Dir(path), err
}

// The causes with which a command's context ends. Only Ctrl-C counts as a person choosing to leave.
var (
	errInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
)

// Execute runs the command and returns the exit status. The first interrupt ends the command's context; a second kills.
func Execute(root *cobra.Command) int {
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals)
		if received == os.Interrupt {
			end(errInterrupted)
		} else {
			end(errTerminated)
		}
	}()
	addCompletion(root)
	err := root.ExecuteContext(ctx)
	if status, is := errors.AsType[exitStatus](err); is {
		return int(status)
	}
	if err != nil {
		newScreen(root.ErrOrStderr()).failure(err)
		return 1
	}
	return 0
}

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
