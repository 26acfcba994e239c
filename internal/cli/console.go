package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// console is what a command works with: a client for the server, and a screen and a keyboard for the person or script
// that ran it. Each command gets a new one, so what it caches about runs and people lasts for that command only.
type console struct {
	screen
	api  *client.Client
	keys *keyboard
	// json keeps stdout for the result alone. The screen is then stderr, and nothing is asked.
	json   bool
	stdout io.Writer
	// serverFlags holds the flags that a suggested command needs in order to find the same server.
	serverFlags string
	// inDemo says that the server ends with this command, so that no other command can be used on it.
	inDemo bool
	// waitForServer makes withRetry wait for a server that has gone away. Otherwise a request fails at once.
	waitForServer bool
	chains        map[domain.RunID][]domain.Run
	// me is set by identify.
	me domain.Caller
	// limit is the most that a list command shows, or zero for all.
	limit int
	names map[domain.Owner]string
}

// action is the body of a client command.
type action func(ctx context.Context, c *console, args []string) error

func newConsole(command *cobra.Command) *console {
	c := &console{screen: newScreen(command.OutOrStdout()), keys: newKeyboard(command.InOrStdin()), stdout: command.OutOrStdout(),
		chains: map[domain.RunID][]domain.Run{}, names: map[domain.Owner]string{}}
	if c.json, _ = command.Flags().GetBool("json"); c.json { // A command without the flag prints no JSON.
		c.screen = newScreen(command.ErrOrStderr())
	}
	for _, name := range []string{"data-dir", "server"} {
		if command.Flags().Changed(name) {
			c.serverFlags += " --" + name + " " + shellWord(command.Flag(name).Value.String())
		}
	}
	if command.Flags().Changed("token") {
		c.serverFlags += " --token TOKEN"
	}
	return c
}

func addClientFlags(flags *pflag.FlagSet) {
	flags.String("server", "", "the server's `address` (default: the one recorded in the data folder)")
	flags.String("token", "", "the `token` to use (default: the owner's, from the data folder)")
	flags.Bool("json", false, "print only JSON, and ask nothing")
}

// clientCommand makes a command that talks to a server. Its use line says how many arguments it takes, with ... for any number.
func clientCommand(use, short string, act action) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: argumentsOfUse}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		c := newConsole(command)
		c.api, err = dial(command.Flag("server").Value.String(), command.Flag("token").Value.String(),
			func() (datadir.Dir, error) { return DataDir(command) })
		if err == nil {
			if !c.json {
				c.api.OnConfirmation = c.askForPasskey
			}
			err = act(command.Context(), c, args)
		}
		return c.explain(command, err)
	}
	addClientFlags(command.Flags())
	return command
}

func argumentsOfUse(command *cobra.Command, args []string) error {
	most := len(strings.Fields(command.Use)) - 1
	least := most - strings.Count(command.Use, " [")
	switch {
	case len(args) < least:
		return fmt.Errorf("an argument is missing; usage: %s", command.UseLine())
	case len(args) > most && !strings.Contains(command.Use, "..."):
		return fmt.Errorf("%q is one argument too many (put text in quotes); usage: %s", args[most], command.UseLine())
	default:
		return nil
	}
}

// explain turns a failure to reach the server into the next step.
func (c *console) explain(command *cobra.Command, err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	unreachable := errors.Is(err, errNoServer) || (network != nil && network.Op == "dial")
	switch server := command.Flag("server").Value.String(); {
	case err != nil && command.Context().Err() != nil:
		return context.Cause(command.Context())
	case !unreachable:
		return err
	case server != "" && network != nil:
		return fmt.Errorf("no server answers at %s (%w); check the address, and that countersign serve is running there", server, network.Err)
	}
	dir, _ := DataDir(command) // It was found a moment ago.
	start := "countersign serve"
	if command.Flags().Changed("data-dir") {
		start += " --data-dir " + shellWord(string(dir))
	}
	return fmt.Errorf("%w in %s; start one with: %s", errNoServer, dir, start)
}

// commandLine is a command for the person to copy.
func (c *console) commandLine(format string, args ...any) string {
	return "countersign " + fmt.Sprintf(format, args...) + c.serverFlags
}

func (c *console) suggest(format string, args ...any) {
	c.verbatim("  " + c.commandLine(format, args...))
}

var plainWord = regexp.MustCompile(`^[\w./:@=-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// items is a whole list, as --json prints it.
type items[T any] struct {
	Items []T `json:"items"`
}

// report ends a command with its result: the record under --json, and otherwise what tell writes.
func report[Record any](c *console, record Record, tell func()) error {
	if !c.json {
		tell()
		return nil
	}
	return writeJSON(c.stdout, record)
}

// writeJSON escapes what JSON allows and a terminal would act on or hide. The JSON still decodes to the same value.
func writeJSON[Record any](out io.Writer, record Record) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(record); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r == '\n' || !display.Hidden(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(out)
	return err
}

// compact writes JSON on one line, without the escapes that are only there for HTML.
func compact(value json.RawMessage) string {
	canonical, err := domain.Canonical(value)
	if err != nil || len(value) == 0 {
		return string(value)
	}
	return string(canonical)
}

func indented(value json.RawMessage) string {
	var text strings.Builder
	if writeJSON(&text, json.RawMessage(compact(value))) != nil {
		return string(value)
	}
	return text.String()
}
