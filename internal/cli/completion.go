package cli

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/ops/datadir"
)

const (
	// completionTimeout is how long a Tab may wait for the server.
	completionTimeout = 2 * time.Second
	maxOffers         = 50
	offerLength       = 70
	// choicesOfFlag annotates a flag with the only values that it takes.
	choicesOfFlag = "choices"
)

// offer is a word that the shell may complete, with a description of it.
type offer struct{ word, about string }

// source lists offers. It calls server only if it needs one.
type source func(ctx context.Context, server func() (*client.Client, error)) iter.Seq[offer]

// addCompletion teaches the shell each command's arguments, by the placeholders of its use line, and its flags' values.
func addCompletion(command *cobra.Command) {
	if !command.HasParent() {
		command.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
		_ = command.MarkPersistentFlagDirname("data-dir") // The root has this flag.
	}
	placeholders := strings.Fields(command.Use)[1:]
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var sources []source
		files := false
		for _, placeholder := range nextPlaceholders(placeholders, args) {
			more, file := argumentSources(command, placeholder)
			sources, files = append(sources, more...), files || file
		}
		if sources == nil && !files && len(args) >= len(placeholders) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		words := complete(command, sources, "", typed)
		if files && len(words) == 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if completion := flagCompletion(command, flag); completion != nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, completion) // It fails only for an inherited flag, which has one already.
		}
	})
	for _, child := range command.Commands() {
		addCompletion(child)
	}
}

// nextPlaceholders returns what can follow the arguments so far. A first one that ends in ... stands for any number of ids.
func nextPlaceholders(placeholders, args []string) []string {
	switch repeats := len(placeholders) > 0 && strings.Contains(placeholders[0], "..."); {
	case repeats && !slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "_") }):
		return placeholders
	case repeats, len(args) >= len(placeholders):
		return nil
	default:
		return placeholders[len(args) : len(args)+1]
	}
}

// argumentSources reads a placeholder such as RUN, [CANDIDATE|EVALUATION], NAME[@VERSION] or executed|failed.
func argumentSources(command *cobra.Command, placeholder string) (sources []source, files bool) {
	for _, word := range alternatives(placeholder) {
		files = files || word == "FILE" || word == "CANDIDATE"
		if word == strings.ToLower(word) && word != "-" {
			sources = append(sources, fixed(word))
		}
		sources = append(sources, sourcesOf(command, word)...)
	}
	return sources, files
}

func alternatives(placeholder string) []string {
	required, _, _ := strings.Cut(strings.Trim(placeholder, "[]."), "[")
	return strings.Split(required, "|")
}

// sourcesOf looks a placeholder or a flag up under the longest start of the command's path that has it.
func sourcesOf(command *cobra.Command, word string) []source {
	for path := strings.Fields(command.CommandPath())[1:]; ; path = path[:len(path)-1] {
		if sources, found := completions[strings.Join(append(slices.Clone(path), word), " ")]; found || len(path) == 0 {
			return sources
		}
	}
}

func flagCompletion(command *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	value, usage := pflag.UnquoteUsage(flag)
	if value == "file" || flag.Name == "config" {
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	sources := sourcesOf(command, "--"+flag.Name)
	if choices := flag.Annotations[choicesOfFlag]; choices != nil {
		sources = []source{fixed(choices...)}
	}
	if sources == nil {
		return nil
	}
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var earlier string
		if strings.Contains(usage, "with commas between") {
			earlier = typed[:strings.LastIndex(typed, ",")+1]
		}
		return complete(command, sources, earlier, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// offerable words mean nothing to a shell that its completion script does not quote.
var offerable = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN.:/@+' _-]*$`)

// complete returns the offers that begin as typed, each after the earlier items of a list. A failure is no offer, and is not told.
func complete(command *cobra.Command, sources []source, earlier, typed string) (lines []string) {
	ctx, stop := context.WithTimeout(command.Context(), completionTimeout)
	defer stop()
	server := func() (*client.Client, error) {
		if err := fromEnvironment(command.Flags()); err != nil {
			return nil, err
		}
		address, _ := command.Flags().GetString("server") // A command without these flags means the server of the data folder.
		token, _ := command.Flags().GetString("token")
		return dial(address, token, func() (datadir.Dir, error) { return DataDir(command) })
	}
	offered := map[string]bool{}
	for _, source := range sources {
		for offer := range source(ctx, server) {
			safe := offerable.MatchString(offer.word) && display.Escaped(offer.word) == offer.word
			if safe && strings.HasPrefix(earlier+offer.word, typed) && !offered[offer.word] {
				offered[offer.word] = true
				if earlier != "" {
					offer.about = "" // Cobra's script for bash matches no described word that holds a comma.
				}
				lines = append(lines, strings.TrimSuffix(earlier+offer.word+"\t"+display.Escaped(display.Gist(offer.about, offerLength)), "\t"))
			}
			if len(lines) == maxOffers {
				return lines
			}
		}
	}
	return lines
}
