// Package mailbox is a mail account made of two folders of .eml files, inbox and sent.
// Nothing that it sends leaves the machine.
package mailbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/email"
)

// Address is the mailbox's own address.
const Address = "owner@countersign.localhost"

type folder string

const (
	inbox folder = "inbox"
	sent  folder = "sent"
)

// Mailbox is an email.Account that is safe for concurrent use. An inbox message's id is its
// file name without the extension; a sent one's is the same after "sent/".
type Mailbox struct {
	dir string

	mu    sync.Mutex
	cache map[string]parsedFile // by path below dir
}

var _ email.Account = (*Mailbox)(nil)

// Open returns the mailbox in dir, and creates its folders if they are missing.
func Open(dir string) (*Mailbox, error) {
	m := &Mailbox{dir: dir}
	if err := m.createFolders(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Mailbox) path(f folder) string { return filepath.Join(m.dir, string(f)) }

func (m *Mailbox) createFolders() error {
	for _, f := range []folder{inbox, sent} {
		if err := os.MkdirAll(m.path(f), 0o700); err != nil {
			return unavailable(err)
		}
	}
	return nil
}

// Identify implements email.Account. It needs no checkpoint, because FindSent reads every sent file.
func (m *Mailbox) Identify(context.Context) (email.Identity, error) {
	if err := m.createFolders(); err != nil {
		return email.Identity{}, err
	}
	return email.Identity{Address: Address}, nil
}

// Read implements email.Account. It also accepts an id with the file's extension.
func (m *Mailbox) Read(ctx context.Context, id string) (email.Message, error) {
	entries, err := m.scan(ctx)
	if err != nil {
		return email.Message{}, err
	}
	// An id is only ever compared, never opened, so it cannot name a path outside the folders.
	i := slices.IndexFunc(entries, func(e entry) bool { return e.ID == id })
	if i < 0 {
		i = slices.IndexFunc(entries, func(e entry) bool { return e.idWithExtension == id })
	}
	if i < 0 {
		return email.Message{}, domain.Errorf(domain.CodeNotFound, "the mailbox has no message %q", id)
	}
	if entries[i].problem != nil {
		return email.Message{}, domain.Errorf(domain.CodeRefused, "message %q cannot be read: %v", id, entries[i].problem)
	}
	return detach(entries[i].Message), nil
}

// detach copies the slices that a message shares with the cache.
func detach(m email.Message) email.Message {
	m.To, m.Cc, m.ReplyTo = slices.Clone(m.To), slices.Clone(m.Cc), slices.Clone(m.ReplyTo)
	m.References, m.Attachments = slices.Clone(m.References), slices.Clone(m.Attachments)
	return m
}

func unavailable(err error) error {
	return domain.Errorf(domain.CodeUnavailable, "the local mailbox is unavailable: %v", err)
}
