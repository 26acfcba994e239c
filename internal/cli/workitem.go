package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const (
	titleLength = 70
	// maxUploadBytes is the size of all the files that one command uploads. It leaves room for base64 in the request.
	maxUploadBytes = 45 << 20
)

// task is a Work Item as the command line gives it.
type task struct {
	title                         string
	files, own, shareable, accept []string
}

func (t *task) addFlags(flags *pflag.FlagSet, titleUsage, fileUsage string) {
	flags.StringVar(&t.title, "title", "", titleUsage)
	flags.StringArrayVarP(&t.files, "file", "f", nil, fileUsage)
	flags.StringArrayVar(&t.own, "own", nil, "like --file, for a `file` that you wrote yourself: its addresses and links raise no warning")
	flags.StringArrayVar(&t.shareable, "shareable", nil, "like --file, for a `file` that anyone whom the task writes to may see: reading it holds back no grant")
	flags.StringArrayVar(&t.accept, "accept", nil, "a `rule` in CEL that the answer must satisfy, such as 'executed == 1'; repeat for more")
}

func (t *task) given() bool {
	return t.title != "" || t.files != nil || t.own != nil || t.shareable != nil || t.accept != nil
}

// request reads the files, and the instructions from standard input if they are "-".
func (t *task) request(ctx context.Context, c *console, instructions string) (domain.WorkItemRequest, error) {
	documents, err := t.documents()
	if err == nil {
		instructions, err = c.text(ctx, instructions)
	}
	if err == nil {
		err = domain.Require("instructions", instructions, domain.CheckText)
	}
	request := domain.WorkItemRequest{Title: cmp.Or(t.title, titleOf(instructions)), Instructions: instructions, Documents: documents}
	for _, rule := range t.accept {
		request.Acceptance = append(request.Acceptance, domain.AcceptanceRule{Require: rule})
	}
	return request, err
}

func titleOf(instructions string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(instructions), "\n")
	return display.Gist(strings.Join(strings.FieldsFunc(first, unicode.IsControl), " "), titleLength)
}

func (t *task) documents() (documents []domain.DocumentUpload, err error) {
	total := 0
	paths := slices.Concat(t.files, t.own)
	for _, path := range t.shareable {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		content, err := readFile(path, domain.MaxDocumentBytes)
		if err != nil {
			return nil, err
		}
		if total += len(content); total > maxUploadBytes {
			return nil, fmt.Errorf("with %s, the files are over the limit of %d MiB in all", path, maxUploadBytes>>20)
		}
		documents = append(documents, domain.DocumentUpload{Name: filepath.Base(path), Own: slices.Contains(t.own, path), Shareable: slices.Contains(t.shareable, path),
			ContentBase64: new(base64.StdEncoding.EncodeToString(content))})
	}
	return documents, nil
}

func (t *task) create(ctx context.Context, c *console, instructions string) (domain.WorkItemID, error) {
	request, err := t.request(ctx, c, instructions)
	if err != nil {
		return "", err
	}
	item, err := c.api.CreateWorkItem(ctx, request)
	return item.ID, err
}

func reviseCommand() *cobra.Command {
	var change task
	command := clientCommand("revise WORK_ITEM [INSTRUCTIONS]", "Change a task; this stops its open runs and voids their proposals",
		func(ctx context.Context, c *console, args []string) error {
			if len(args) == 1 && !change.given() {
				return errors.New("give new instructions, --title, --file, --own, --shareable or --accept")
			}
			item, err := c.findWorkItem(ctx, args[0])
			if err != nil {
				return err
			}
			if change.title = cmp.Or(change.title, item.Title); len(args) > 1 {
				item.Instructions = args[1]
			}
			request, err := change.request(ctx, c, item.Instructions)
			if err != nil {
				return err
			}
			if request.Documents, err = change.withKept(ctx, c, item, request.Documents); err != nil {
				return err
			}
			request.Replaces = item.Revision
			if item, err = c.api.ReviseWorkItem(ctx, item.ID, request); err != nil {
				return err
			}
			return report(c, item, func() {
				if item.Revision == request.Replaces {
					c.say("Nothing differs, so it stays at revision %d and its runs go on.", item.Revision)
					return
				}
				c.say("This is now revision %d. Runs of older ones go no further. Start a new one with:", item.Revision)
				c.suggest("run --work-item %s", item.ID)
			})
		})
	change.addFlags(command.Flags(), "a new name for the task", "a `file`; repeat for more. Together they replace the task's documents, except your own and the shareable ones")
	return command
}

// withKept adds to the uploads the existing documents of each sort for which no flag was given, since the API keeps either
// all of a task's documents or none.
func (t *task) withKept(ctx context.Context, c *console, item domain.WorkItem, uploads []domain.DocumentUpload) ([]domain.DocumentUpload, error) {
	if uploads == nil {
		return nil, nil
	}
	for _, document := range item.Documents {
		replaced := document.Own && t.own != nil || !document.Own && !document.Shareable && t.files != nil || !document.Own && document.Shareable && t.shareable != nil
		if replaced || slices.ContainsFunc(uploads, func(upload domain.DocumentUpload) bool { return upload.Name == document.Name }) {
			continue
		}
		content, err := c.api.GetDocument(ctx, item.ID, item.Revision, document.Name)
		if err != nil {
			return nil, err
		}
		uploads = append(uploads, domain.DocumentUpload{Name: document.Name, MediaType: document.MediaType, Own: document.Own, Shareable: document.Shareable,
			ContentBase64: new(base64.StdEncoding.EncodeToString(content))})
	}
	return uploads, nil
}
