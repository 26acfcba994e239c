package mailbox

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// Read implements email.Account. It also accepts an id with the file's extension.
func (m *Mailbox) Read(ctx context.Context, id string) (email.Message, error) {
	found, err := m.readable(ctx, id)
	return detach(found.Message), err
}

// Attachment implements email.Account. It reads the message again, because the index does not keep a file's bytes.
func (m *Mailbox) Attachment(ctx context.Context, id string, hash domain.Digest) ([]byte, error) {
	found, err := m.readable(ctx, id)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(m.path(found.folder), found.name)
	if err != nil {
		return nil, unavailable(err)
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, email.MaxSize))
	if err != nil {
		return nil, unavailable(err)
	}
	return email.AttachmentContent(raw, hash)
}

func (m *Mailbox) readable(ctx context.Context, id string) (entry, error) {
	current, err := m.indexFor(ctx, id)
	if err != nil {
		return entry{}, err
	}
	switch found := current.find(id); {
	case found == nil:
		return entry{}, domain.Errorf(domain.CodeNotFound, "the mailbox has no message %q; mail_search gives the ids", id)
	case found.problem != nil:
		return entry{}, domain.Errorf(domain.CodeRefused, "message %q cannot be read: %v", id, found.problem)
	default:
		return *found, nil
	}
}

// detach copies the slices that a message shares with the index.
func detach(m email.Message) email.Message {
	m.To, m.Cc, m.ReplyTo = slices.Clone(m.To), slices.Clone(m.Cc), slices.Clone(m.ReplyTo)
	m.References, m.Attachments = slices.Clone(m.References), slices.Clone(m.Attachments)
	return m
}
