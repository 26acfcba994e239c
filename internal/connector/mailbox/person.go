package mailbox

import (
	"path/filepath"
	"sync"

	"github.com/countersign/countersign/domain"
)

// Rack gives each person a mailbox of their own. It is safe for concurrent use.
type Rack struct {
	dir   string
	first domain.Owner

	mu   sync.Mutex
	open map[domain.Owner]*Mailbox
}

// OpenRack returns the mailboxes in dir, which is itself the first person's.
func OpenRack(dir string, first domain.Owner) (*Rack, error) {
	rack := &Rack{dir: dir, first: first, open: map[domain.Owner]*Mailbox{}}
	_, err := rack.Of(first)
	return rack, err
}

// Of returns a person's mailbox, and creates its folders on first use.
func (r *Rack) Of(owner domain.Owner) (*Mailbox, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, found := r.open[owner]; found {
		return known, nil
	}
	dir := r.dir
	if owner != r.first {
		dir = filepath.Join(dir, "people", string(owner.PersonID))
	}
	opened, err := Open(dir)
	if err == nil {
		r.open[owner] = opened
	}
	return opened, err
}
