package mail

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/format/extract"
)

type attachmentResult struct {
	ID         string `json:"id"`
	Attachment string `json:"attachment"`
	domain.TextPage
}

type attachmentReader struct {
	accounts *Accounts
	texts    *extract.Cache
}

func (r attachmentReader) read(ctx context.Context, run domain.Run, wanted readArguments) (attachmentResult, error) {
	used, err := r.accounts.current(ctx, run.Owner)
	if err != nil {
		return attachmentResult{}, err
	}
	message, err := used.readFor(ctx, run, wanted.ID)
	if err != nil {
		return attachmentResult{}, r.accounts.noted(ctx, used, err)
	}
	file, err := attachmentNamed(message, wanted.Attachment)
	if err != nil {
		return attachmentResult{}, err
	}
	page, err := r.texts.Page(file, wanted.Offset, func() ([]byte, error) { return used.Attachment(ctx, wanted.ID, file.SHA256) })
	return attachmentResult{message.ID, file.Name, page}, r.accounts.noted(ctx, used, err)
}

func attachmentNamed(message email.Message, name string) (extract.File, error) {
	var names []string
	for _, file := range message.Attachments {
		if file.Name == name {
			return extract.File{Name: file.Name, MediaType: file.MediaType, SHA256: file.SHA256}, nil
		}
		names = append(names, file.Name)
	}
	return extract.File{}, domain.Invalidf("arguments.attachment", "the message has no attachment %q; it has %q", name, names)
}
