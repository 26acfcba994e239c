package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/sandbox"
)

// exitStatus ends the program with the status of another, which has said for itself what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// agentVariables are all that an outside agent gets of our environment, unless more are named.
var agentVariables = []string{"PATH", "HOME", "USER", "TERM", "COLORTERM", "LANG", "TZ"}

type sandboxOptions struct {
	server, token string
	folders       sandbox.Folders
	variables     []string
}

func sandboxCommand() *cobra.Command {
	var o sandboxOptions
	command := &cobra.Command{Use: "sandbox COMMAND...", Short: "Run an outside agent where it has only its agent token", Args: argumentsOfUse, RunE: o.run}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&o.server, "server", "", "the server's `address` (default: the one recorded in the data folder)")
	flags.StringVar(&o.token, "token", "", "an agent `token`; COUNTERSIGN_TOKEN keeps it out of the process list")
	flags.StringArrayVar(&o.folders.Read, "read", nil, "also let it read this `folder` or file")
	flags.StringArrayVar(&o.folders.Write, "write", nil, "also let it change this `folder` or file")
	flags.StringArrayVar(&o.variables, "env", nil, "also give it the variable with this `name`")
	return command
}

func (o *sandboxOptions) run(command *cobra.Command, args []string) error {
	if strings.TrimSpace(o.token) == "" { // Without one, dial would take the owner's.
		return errNoAgentToken
	}
	if err := sandbox.Check(); err != nil {
		return fmt.Errorf("nothing was run, since there is no sandbox: %w", err)
	}
	dir, err := DataDir(command)
	if err != nil {
		return err
	}
	api, err := dial(o.server, o.token, func() (datadir.Dir, error) { return dir, nil })
	var server domain.Server
	if err == nil {
		server, err = api.GetServer(command.Context())
	}
	if err != nil {
		return newConsole(command).explain(command, err)
	}
	if server.Token.Role != domain.TokenAgent {
		return errOwnersToken
	}
	agent := exec.CommandContext(command.Context(), args[0], args[1:]...) //nolint:gosec // The caller's own command.
	agent.Stdin, agent.Stdout, agent.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	for _, name := range slices.Concat(agentVariables, o.variables) {
		if value, set := os.LookupEnv(name); set {
			agent.Env = append(agent.Env, name+"="+value)
		} else if slices.Contains(o.variables, name) {
			return fmt.Errorf("--env: %s is not set", name)
		}
	}
	endpoint, _ := api.MCP()
	agent.Env = append(agent.Env, "COUNTERSIGN_SERVER="+strings.TrimSuffix(endpoint, "/mcp"), "COUNTERSIGN_TOKEN="+strings.TrimSpace(o.token))
	usual, _ := datadir.Default() // Without a home there is none to hide.
	o.folders.Write = append(o.folders.Write, ".")
	err = sandbox.Sandbox{Private: []string{string(dir), string(usual)}}.RunAgent(agent, o.folders)
	if ended, is := errors.AsType[*exec.ExitError](err); is {
		return exitStatus(max(ended.ExitCode(), 1))
	}
	return err
}
