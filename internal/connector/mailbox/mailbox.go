// Package mailbox is the local mailbox: a mail account made of two folders of .eml files, inbox and sent. The mail tools use it until
// their owner connects a real account. Sending writes a file, so nothing leaves the machine.
//
// People add, change and remove the files while the server runs, and several processes may share the folders. So the files are
// the only truth, and what is kept in memory is checked against them at each call. The search takes a subset of Gmail's syntax.
package mailbox

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

type folder string

const (
	inbox folder = "inbox"
	sent  folder = "sent"
)

var folders = []folder{inbox, sent}

// Mailbox is one person's pair of folders, as an email.Account that is safe for concurrent use. An inbox message's id is its
// file name without the extension; a sent one's is the same after "sent/".
type Mailbox struct {
	dir string

	// mu lets one scan run at a time, and last is the latest that finished.
	mu   sync.Mutex
	last atomic.Pointer[index]
}

var _ email.Account = (*Mailbox)(nil)

// Open returns the mailbox in dir, and creates its folders if they are missing.
func Open(dir string) (*Mailbox, error) {
	m := &Mailbox{dir: dir}
	m.last.Store(&index{})
	if err := m.createFolders(); err != nil {
		return nil, err
	}
	return m, nil
}

// Inbox returns the folder from which the mailbox reads.
func (m *Mailbox) Inbox() string { return m.path(inbox) }

func (m *Mailbox) path(f folder) string { return filepath.Join(m.dir, string(f)) }

func (m *Mailbox) createFolders() error {
	for _, f := range folders {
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
