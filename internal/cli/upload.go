package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const (
	titleLength = 70
	// maxUploadBytes leaves room for base64 within the 64 MiB that the API takes in one request.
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

// text returns an argument, or standard input if it is "-".
func (c *console) text(ctx context.Context, argument string) (string, error) {
	if argument == "-" {
		return c.keys.readAll(ctx, domain.MaxTextBytes)
	}
	return argument, nil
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
