package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/plaintext"
	"github.com/countersign/countersign/internal/ops/datadir"
)

func editCommand() *cobra.Command {
	return clientCommand("edit PROPOSAL", "Change a proposal in your editor; the new one needs its own approval",
		func(ctx context.Context, c *console, args []string) error {
			proposal, err := c.findProposal(ctx, args[0])
			if err != nil {
				return err
			}
			if err := domain.FirstError(c.me.RequireOwns("proposal", proposal.Owner, c.me.ID), proposal.RequireUnclaimed()); err != nil {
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
		if err := os.Remove(path); err != nil {
			return proposal, err
		}
		return proposal, domain.FirstError(editorErr, errors.New("nothing was changed"))
	}
	if err = domain.FirstError(editorErr, err); err == nil {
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
	return withRetry(ctx, c, func() (domain.Proposal, error) {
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

// editorText writes an action for an editor. One with a body is written like a mail, as headers,
// an empty line and the body, if its other arguments fit in headers. Any other is written as JSON.
func editorText(action domain.Action) string {
	fields := display.Fields(action)
	if !fitsHeaders(fields) {
		return indented(action.Arguments)
	}
	var headers strings.Builder
	var body string
	for _, field := range fields {
		if field.Kind == domain.FieldBody {
			body = field.Editable()
			continue
		}
		for value := range strings.SplitSeq(field.Editable(), "\n") {
			fmt.Fprintf(&headers, "%s: %s\n", headerName(field), value)
		}
	}
	// Editors end a file with a line break. One is added here, so that one can be taken off again.
	return headers.String() + "\n" + body + "\n"
}

func fitsHeaders(fields []display.Field) bool {
	hasBody := false
	for _, field := range fields {
		if field.Kind == domain.FieldBody {
			hasBody = true
		} else if field.Label == "" || !field.IsList() && strings.Contains(field.Editable(), "\n") {
			return false
		}
	}
	return hasBody && len(fields) > 1
}

func headerName(field display.Field) string { return strings.ReplaceAll(field.Label, " ", "-") }

var emptyLine = regexp.MustCompile(`\n[ \t]*\n`)

// parseEditorText returns the arguments in what editorText wrote, after a person has changed it.
func parseEditorText(action domain.Action, text string) (json.RawMessage, error) {
	fields := display.Fields(action)
	if !fitsHeaders(fields) {
		return parseJSON("arguments", text)
	}
	if err := domain.CheckText("the text", text); err != nil {
		return nil, err
	}
	parts := emptyLine.Split(plaintext.LF(text), 2)
	if len(parts) < 2 {
		return nil, errors.New("an empty line must stand between the headers and the body")
	}
	values, err := parseHeaders(fields, parts[0])
	if err != nil {
		return nil, err
	}
	return display.EditedArguments(fields, func(field display.Field) string {
		if field.Kind == domain.FieldBody {
			return strings.TrimSuffix(parts[1], "\n")
		}
		return strings.Join(values[field.Argument], "\n")
	})
}

// parseHeaders returns the values that were given for each argument.
func parseHeaders(fields []display.Field, text string) (map[string][]string, error) {
	var names []string
	headers := map[string]display.Field{}
	for _, field := range fields {
		if field.Kind != domain.FieldBody {
			names, headers[strings.ToLower(headerName(field))] = append(names, headerName(field)), field
		}
	}
	values := map[string][]string{}
	for i, line := range strings.Split(text, "\n") {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field, known := headers[strings.ToLower(name)]; {
		case !known:
			return nil, fmt.Errorf("line %d: %q is not one of %s; the body starts after an empty line", i+1, domain.Excerpt(name, titleLength), display.Listed(names))
		case value == "", field.IsList() && strings.TrimSpace(value) == "":
		case !field.IsList() && values[field.Argument] != nil:
			return nil, fmt.Errorf("line %d: there can be only one %s", i+1, name)
		default:
			values[field.Argument] = append(values[field.Argument], value)
		}
	}
	return values, nil
}
