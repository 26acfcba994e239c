package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/plaintext"
)

func memoryCommand() *cobra.Command {
	show := clientCommand("show MEMORY", "Show an entry, and where it came from", func(ctx context.Context, c *console, args []string) error {
		return c.reportMemory(ctx, args[0])
	})
	return parentCommand("memory", "List, add, correct and delete what agents remember", listMemoriesCommand(), show,
		memoryAddCommand(), memoryLearnCommand(), memoryCorrectCommand(), clientCommand("delete MEMORY", "Delete an entry, so that it is never recalled", withRecord((*console).findMemory, deleteMemory)))
}

func listMemoriesCommand() *cobra.Command {
	var filter domain.MemoryFilter
	command := listCommand("List entries, newest first", func(ctx context.Context, c *console, _ []string) error {
		return listAsTable(c, c.api.ListMemories(ctx, filter), "No entries.", []string{"MEMORY", "KIND", "SCOPE", "TEXT"}, memoryRow)
	})
	addTextFlag(command.Flags(), &filter.Search, "search", "only entries with any of these `words`, the best match first")
	addChoiceFlag(command.Flags(), &filter.Kind, "kind", "only entries of this kind", "all", domain.MemoryUser, domain.MemoryProject, domain.MemoryEpisodic, domain.MemoryWorking)
	return command
}

func memoryRow(entry domain.Memory) []string {
	return []string{string(entry.ID), string(entry.Kind), string(entry.Scope), display.Gist(entry.Text, titleLength)}
}

func (c *console) findMemory(ctx context.Context, given string) (domain.Memory, error) {
	return lookUp(ctx, memoryKind, given, c.api.GetMemory, c.api.ListMemories(ctx, domain.MemoryFilter{}), func(entry domain.Memory) domain.MemoryID { return entry.ID })
}

func (c *console) reportMemory(ctx context.Context, given string) error {
	entry, err := c.findMemory(ctx, given)
	if err != nil {
		return err
	}
	return report(c, entry, func() { c.showMemory(entry) })
}

func (c *console) showMemory(entry domain.Memory) {
	c.say("Memory %s (%s)", entry.ID, entry.Kind)
	c.blank()
	c.block(entry.Text)
	c.blank()
	c.field("Reason", entry.Reason)
	c.field("Confidence", fmt.Sprint(entry.Confidence))
	c.field("Scope", joined(string(entry.Scope), string(entry.WorkItemID), string(entry.Classification)))
	c.field("Kept", display.MemoryLife(entry))
	c.field("Source", display.MemoryAuthor(entry)+" at "+timeText(entry.CreatedAt))
	c.field("Run", string(entry.Source.RunID))
	c.field("Proposal", string(entry.Source.ProposalID))
	c.field("Edit", string(entry.Source.EditID))
	c.showOrigins(entry.Source.Provenance)
	if entry.CorrectedBy != nil {
		c.field("Corrected", "by "+actorText(*entry.CorrectedBy)+" at "+timeText(entry.CorrectedAt))
	}
}

func deleteMemory(ctx context.Context, c *console, entry domain.Memory) (err error) {
	if entry, err = c.api.DeleteMemory(ctx, entry.ID); err != nil {
		return err
	}
	return report(c, entry, func() { c.say("Deleted %s. It will not be recalled again.", entry.ID) })
}

func memoryAddCommand() *cobra.Command {
	request := domain.MemoryRequest{MemoryWrite: domain.MemoryWrite{Kind: domain.MemoryUser}}
	var item string
	command := clientCommand("add TEXT", "Add an entry in your own words", func(ctx context.Context, c *console, args []string) error {
		if request.Text = args[0]; item != "" {
			found, err := c.findWorkItem(ctx, item)
			if err != nil {
				return err
			}
			request.WorkItemID = found.ID
		} else {
			request.Scope = domain.ScopeStanding
		}
		entry, err := c.api.AddMemory(ctx, request)
		if err != nil {
			return err
		}
		return report(c, entry, func() { c.showMemory(entry) })
	})
	flags := command.Flags()
	addChoiceFlag(flags, &request.Kind, "kind", "a preference, a constraint or decision, or a past event", domain.MemoryUser, domain.MemoryUser, domain.MemoryProject, domain.MemoryEpisodic)
	flags.StringVar(&item, "work-item", "", "only for the runs of the Work Item with this `id` (default: all your runs)")
	flags.StringVar(&request.Reason, "reason", "", "why it is worth keeping")
	addConfidenceFlag(flags, &request.Confidence, "1")
	addDurationFlag(flags, &request.Retention, "retention", "how long to keep it", "90d for episodic, else until deleted")
	addChoiceFlag(flags, &request.Classification, "classification", "keeps it from runs that are classified lower", domain.Internal, domain.Classifications...)
	return command
}

func memoryCorrectCommand() *cobra.Command {
	var correction domain.MemoryCorrection
	command := clientCommand("correct MEMORY [TEXT]", "Change an entry; the old form is never recalled again", func(ctx context.Context, c *console, args []string) error {
		if len(args) > 1 {
			correction.Text = &args[1]
		}
		entry, err := c.findMemory(ctx, args[0])
		if err == nil {
			entry, err = c.api.CorrectMemory(ctx, entry.ID, correction)
		}
		if err != nil {
			return err
		}
		return report(c, entry, func() { c.showMemory(entry) })
	})
	flags := command.Flags()
	flags.Func("reason", "why it is worth keeping, as a `string`; an empty one clears it", func(reason string) error {
		correction.Reason = cmp.Or(strings.TrimSpace(reason), domain.NoReason)
		return nil
	})
	addConfidenceFlag(flags, &correction.Confidence, "as it is")
	addDurationFlag(flags, &correction.Retention, "retention", "how long from now to keep it", "as it is")
	addChoiceFlag(flags, &correction.Classification, "classification", "keeps it from runs that are classified lower", "as it is", domain.Classifications...)
	return command
}

func addConfidenceFlag(flags *pflag.FlagSet, confidence *float64, byDefault string) {
	flags.Func("confidence", "how sure it is, as a `number` above 0 and at most 1 (default: "+byDefault+")", func(text string) (err error) {
		if *confidence, err = strconv.ParseFloat(text, 64); err == nil && *confidence > 0 && *confidence <= 1 {
			return nil
		}
		return errors.New("must be a number above 0 and at most 1")
	})
}

var errNotRemembered = errors.New("nothing was remembered")

func memoryLearnCommand() *cobra.Command {
	return clientCommand("learn PROPOSAL [TEXT]", "Remember a preference from your edit of a draft", func(ctx context.Context, c *console, args []string) error {
		edit, err := c.findProposal(ctx, args[0])
		if err != nil {
			return err
		}
		suggestion, err := c.api.SuggestMemory(ctx, edit.ID)
		if err != nil {
			return err
		}
		var entry domain.Memory
		if len(args) > 1 {
			suggestion.Request.Text = args[1]
			entry, err = c.api.AddMemory(ctx, suggestion.Request)
		} else {
			entry, err = c.learn(ctx, suggestion)
		}
		if err != nil {
			return err
		}
		return report(c, entry, func() { c.say("Remembered as %s.", entry.ID) })
	})
}

// rememberEdit handles the choice "m" in a review. The proposal stays pending whatever is remembered.
func (c *console) rememberEdit(ctx context.Context, edit domain.Proposal) error {
	suggestion, err := c.api.SuggestMemory(ctx, edit.ID)
	if err != nil {
		return err
	}
	entry, err := c.learn(ctx, suggestion)
	if errors.Is(err, errNotRemembered) {
		c.say("Nothing was remembered.")
		return nil
	}
	if err == nil {
		c.say("Remembered as %s.", entry.ID)
	}
	return err
}

// learn shows what an edit changed, and lets the person accept or rewrite the suggested memory.
// It saves only a text that has just been shown.
func (c *console) learn(ctx context.Context, suggestion domain.MemorySuggestion) (domain.Memory, error) {
	c.say("What you changed:")
	for _, change := range suggestion.Changes {
		c.say("In %s:", change.Field)
		c.quote("  - ", "  - ", change.Before)
		c.quote("  + ", "  + ", change.After)
	}
	for request := suggestion.Request; ; {
		c.say("For all your runs to follow:")
		c.block(cmp.Or(request.Text, "(nothing yet)"))
		choice, err := c.askAfterShowing(ctx, "Remember this? [y] yes  [e] rewrite it  [n] no:")
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return domain.Memory{}, err
		case strings.EqualFold(choice, "e"):
			request.Text, err = c.rewrite(ctx, request)
		case isYes(choice):
			var entry domain.Memory
			if entry, err = c.api.AddMemory(ctx, request); client.CodeOf(err) != domain.CodeInvalid {
				return entry, err
			}
		default:
			return domain.Memory{}, errNotRemembered
		}
		if err != nil {
			c.block(err.Error())
			c.keys.forgetQueued() // A yes that follows in a pipe was meant for another text.
		}
	}
}

// rewrite opens the text in an editor. It always removes the file, since the text may turn out to be prohibited.
func (c *console) rewrite(ctx context.Context, request domain.MemoryRequest) (string, error) {
	path, err := draftFile(request.EditID+"-memory", request.Text+"\n")
	if err != nil {
		return request.Text, err
	}
	editorErr := c.openEditor(ctx, path)
	text, readErr := readText(path, domain.MaxTextBytes)
	removeErr := os.Remove(path)
	if err := domain.FirstError(editorErr, readErr, removeErr); err != nil {
		return request.Text, err
	}
	return strings.TrimSpace(plaintext.LF(text)), nil
}
