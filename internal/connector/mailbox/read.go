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

// Attachment implements email.Account. It reads the message again, because no cache keeps a file's bytes.
func (m *Mailbox) Attachment(ctx context.Context, id string, hash domain.Digest) ([]byte, error) {
	found, err := m.readable(ctx, id)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(m.path(found.folder), found.fileName)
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
	entries, err := m.scan(ctx)
	if err != nil {
		return entry{}, err
	}
	// An id is only ever compared, never opened, so it cannot name a path outside the folders.
	i := slices.IndexFunc(entries, func(e entry) bool { return e.ID == id })
	if i < 0 {
		i = slices.IndexFunc(entries, func(e entry) bool { return e.idWithExtension == id })
	}
	if i < 0 {
		return entry{}, domain.Errorf(domain.CodeNotFound, "the mailbox has no message %q; mail_search gives the ids", id)
	}
	if entries[i].problem != nil {
		return entry{}, domain.Errorf(domain.CodeRefused, "message %q cannot be read: %v", id, entries[i].problem)
	}
	return entries[i], nil
}

// detach copies the slices that a message shares with the cache.
func detach(m email.Message) email.Message {
	m.To, m.Cc, m.ReplyTo = slices.Clone(m.To), slices.Clone(m.Cc), slices.Clone(m.ReplyTo)
	m.References, m.Attachments = slices.Clone(m.References), slices.Clone(m.Attachments)
	return m
}
