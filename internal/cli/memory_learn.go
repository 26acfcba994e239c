package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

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

// rememberEdit is the choice at a review. Whatever comes of it, the proposal is still to be decided.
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

// learn saves only a text that has just been shown.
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
		choice, err := c.askAfresh(ctx, "Remember this? [y] yes  [e] rewrite it  [n] no:")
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

// rewrite leaves no file behind, since the text may turn out to be prohibited.
func (c *console) rewrite(ctx context.Context, request domain.MemoryRequest) (string, error) {
	path, err := draftFile(request.EditID+"-memory", request.Text+"\n")
	if err != nil {
		return request.Text, err
	}
	editorErr := c.openEditor(ctx, path)
	text, readErr := readText(path, domain.MaxTextBytes)
	if err := cmp.Or(editorErr, readErr, os.Remove(path)); err != nil {
		return request.Text, err
	}
	return strings.TrimSpace(plaintext.LF(text)), nil
}
