// Package cli is the command-line client. It talks to a server only through the Go client.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/internal/datadir"
)

// ServerGroup is the heading under which help lists the commands that start a server.
const ServerGroup = "server"

// LocalServer is a server inside this process.
type LocalServer struct {
	URL, Token string
	Stop       func() error
}

// StartServer starts the demo's server. It is handed in, so that this package does not link Temporal's.
type StartServer func(context.Context, datadir.Dir) (LocalServer, error)

// NewRoot returns the program's command with every client command.
func NewRoot(version string, _ StartServer) *cobra.Command {
	root := &cobra.Command{
		Use:               "countersign",
		Short:             "Let an agent do long work, and act only with your exact consent",
		Version:           version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return fromEnvironment(command.Flags()) },
	}
	root.PersistentFlags().String("data-dir", "", "the server's data folder (default: .countersign in your home folder)")
	root.AddGroup(&cobra.Group{ID: ServerGroup, Title: "Server:"})
	return root
}

// settable are the flags that a COUNTERSIGN_* variable can also set. None of them decides anything for the owner.
var settable = []string{"data-dir", "listen", "public-url", "config", "database-url", "temporal-address", "model", "no-worker", "server", "token"}

func fromEnvironment(flags *pflag.FlagSet) error {
	for _, name := range settable {
		variable := "COUNTERSIGN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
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

// Execute runs the command and returns the exit status. The first interrupt ends the command's context; a second kills.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(root.ErrOrStderr(), "countersign:", err)
		return 1
	}
	return 0
}
