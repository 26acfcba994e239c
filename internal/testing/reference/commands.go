package reference

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands returns commands.md.
func Commands(t testing.TB, root *cobra.Command) string {
	p := newPage(t, "Commands", "the commands' own help, in `internal/cli` and `cmd/countersign`")
	p.block("`countersign COMMAND --help` prints the same. See also %s, %s and %s.",
		link("Conventions", "Conventions"), link("Environment", "Environment"), link("Common flags", "Common flags"))
	// Cobra adds this command only when one runs, with a page of help for each shell.
	root.AddCommand(&cobra.Command{Use: "completion bash|zsh|fish|powershell", Run: func(*cobra.Command, []string) {},
		Short: "Print a shell's completion script. Its --help says how to install that"})
	var groups [][]string
	var commands []*cobra.Command
	for _, group := range append(slices.Clone(root.Groups()), &cobra.Group{Title: "Other"}) {
		var links []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID && command.IsAvailableCommand() {
				links, commands = append(links, link(code(command.Name()), command.CommandPath())), append(commands, command)
			}
		}
		groups = append(groups, []string{strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", ")})
	}
	p.table(groups, "Group", "Commands")

	for _, topic := range root.Commands() {
		if topic.IsAdditionalHelpTopicCommand() {
			p.block("## %s", capital(topic.Name()))
			p.prose(topic.Long)
		}
	}
	p.block("## Common flags")
	p.block("Every command takes `--data-dir`. Those that talk to a server take the others too, unless their own table says otherwise.")
	common := root.LocalFlags()
	p.flags(root, pflag.NewFlagSet("", pflag.ContinueOnError))
	for _, command := range commands {
		p.command(command, common, "##")
	}
	return p.String()
}

func (p *page) command(command *cobra.Command, common *pflag.FlagSet, level string) {
	path := command.CommandPath()
	p.block("%s %s", level, path)
	summary, more, _ := strings.Cut(cmp.Or(command.Long, p.need("The command "+path, command.Short)+"."), "\n\n")
	p.prose(summary)
	// A command that only holds others has no rule for its arguments.
	if command.Args != nil || !command.HasSubCommands() {
		p.block("```text\n%s\n```", command.Parent().CommandPath()+" "+command.Use)
	}
	p.prose(more)
	p.flags(command, common)
	if command.Example != "" {
		p.block("For example:\n\n```text%s\n```", strings.ReplaceAll("\n"+command.Example, "\n  ", "\n"))
	}
	for _, child := range command.Commands() {
		p.command(child, common, "###")
	}
}

var statedDefault = regexp.MustCompile(`(?:[;,] default:? (.+)| \(default:? (.+)\))$`)

// placeholders replace the names of values that say nothing by themselves.
var placeholders = map[string]string{"one": "choice", "string": "value", "int": "number"}

// flags lists a command's flags, but for those that are the same in common.
func (p *page) flags(command *cobra.Command, common *pflag.FlagSet) {
	var rows [][]string
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if same := common.Lookup(flag.Name); same != nil && same.Usage == flag.Usage {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		spelling := []string{strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(cmp.Or(placeholders[value], value)))}
		if flag.Shorthand != "" {
			spelling = append(spelling, "-"+flag.Shorthand)
		}
		byDefault := ""
		if stated := statedDefault.FindStringSubmatch(usage); stated != nil {
			usage, byDefault = strings.TrimSuffix(usage, stated[0]), inline(stated[1]+stated[2])
		} else if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
			byDefault = code(flag.DefValue)
		}
		usage = p.need("The flag --"+flag.Name+" of "+command.CommandPath(), strings.Replace(usage, " (a number)", "", 1))
		if before, choices, has := strings.Cut(usage, "; one of "); has {
			usage = before + "; one of " + code(strings.Split(choices, ", ")...)
		}
		rows = append(rows, []string{code(spelling...), byDefault, inline(usage)})
	})
	p.table(rows, "Flag", "Default", "Meaning")
}
