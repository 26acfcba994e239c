package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
)

func editCommand() *cobra.Command {
	return clientCommand("edit PROPOSAL", "Change a proposal in your editor; the new one needs its own approval",
		func(ctx context.Context, c *console, args []string) error {
			proposal, err := c.findProposal(ctx, args[0])
			if err := cmp.Or(err, c.me.RequireOwns("proposal", proposal.Owner, c.me.ID), proposal.RequireUnclaimed()); err != nil {
				return err
			}
			if proposal, err = c.edit(ctx, proposal); err == nil && !c.json {
				proposal, err = c.review(ctx, proposal)
			}
			if err != nil {
				return err
			}
			return report(c, proposal, func() {
				if c.awaitsMe(proposal) {
					c.say("The edit waits for your approval:")
					c.suggest("approve %s", proposal.ID)
				}
				if proposal.CanSuggestMemory() {
					c.say("To have later runs remember what you changed:")
					c.suggest("memory learn %s", proposal.ID)
				}
			})
		})
}

// edit returns the proposal that replaces this one. Text that is refused stays in its file, where the next edit finds it.
func (c *console) edit(ctx context.Context, proposal domain.Proposal) (domain.Proposal, error) {
	original := editorText(proposal.Action)
	path, err := draftFile(proposal.ID, original)
	if err != nil {
		return proposal, err
	}
	editorErr := c.openEditor(ctx, path)
	text, err := readText(path, domain.MaxArgumentsBytes)
	if err == nil && (text == original || strings.TrimSpace(text) == "") {
		return proposal, cmp.Or(os.Remove(path), editorErr, errors.New("nothing was changed"))
	}
	if err = cmp.Or(editorErr, err); err == nil {
		proposal, err = c.submitEdit(ctx, proposal, text)
	}
	if err != nil {
		return proposal, fmt.Errorf("%w\nYour text is kept in %s\nEditing this proposal again opens it", err, path)
	}
	return proposal, os.Remove(path)
}

func (c *console) submitEdit(ctx context.Context, proposal domain.Proposal, text string) (domain.Proposal, error) {
	arguments, err := parseEditorText(proposal.Action, text)
	if err != nil {
		return proposal, err
	}
	once := c.api.Once(rand.Text())
	return persist(ctx, c, func() (domain.Proposal, error) {
		return once.EditProposal(ctx, proposal.ID, domain.EditRequest{Arguments: arguments})
	})
}

func draftFile(id domain.ProposalID, text string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "countersign", filepath.Base(string(id))+".txt")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	_, err = datadir.ReadOrCreate(path, []byte(text))
	return path, err
}

func (c *console) openEditor(ctx context.Context, path string) error {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	// As in git, the variable is a shell command, so it may have arguments and quotes.
	words := []string{"/bin/sh", "-c", cmp.Or(editor, "vi") + ` "$1"`, "sh", path}
	if runtime.GOOS == "windows" {
		words = append(strings.Fields(cmp.Or(editor, "notepad")), path)
	}
	// Ctrl-C in an editor is the editor's business.
	command := exec.CommandContext(context.WithoutCancel(ctx), words[0], words[1:]...) //nolint:gosec // The person's own editor.
	command.Stdout, command.Stderr = c.out, c.out
	if c.keys.terminal != nil { // A pipe holds the next answers, which are not for the editor.
		command.Stdin = c.keys.terminal
	}
	if err := command.Run(); err != nil {
		return fmt.Errorf("the editor failed (%w); name one in $VISUAL or $EDITOR", err)
	}
	return nil
}
