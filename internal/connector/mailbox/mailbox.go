// Package mailbox is a mail account made of two folders of .eml files, inbox and sent.
// Nothing that it sends leaves the machine.
package mailbox

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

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
	return email.Identity{Address: domain.LocalAddress}, nil
}

func unavailable(err error) error {
	return domain.Unavailablef(domain.LocalTarget.Service(), "the local mailbox is unavailable: %v", err)
}
