package mailbox

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/ops/datadir"
)

const (
	labelsFile = "labels.json"
	lockRetry  = 10 * time.Millisecond
)

// storedLabels holds, by id, the labels of the messages that have been relabelled. No .eml file is ever changed or moved.
type storedLabels map[string]email.Labels

func (s storedLabels) of(e entry) email.Labels {
	if labels, changed := s[e.ID]; changed {
		return labels
	}
	if e.folder == sent {
		return email.Labels{email.SentMail}
	}
	return email.Labels{email.Inbox, email.Unread}
}

func (m *Mailbox) readLabels() (storedLabels, error) {
	var stored storedLabels
	content, err := os.ReadFile(filepath.Join(m.dir, labelsFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, unavailable(err)
	case json.Unmarshal(content, &stored) != nil:
		return nil, domain.Errorf(domain.CodeRefused, "the local mailbox's %s is damaged; mend it, or delete it to drop every label", labelsFile)
	}
	if stored == nil {
		stored = storedLabels{}
	}
	return stored, nil
}

// CanLabel implements email.Labeller.
func (m *Mailbox) CanLabel(context.Context) error { return nil }

// Labels implements email.Labeller.
func (m *Mailbox) Labels(ctx context.Context, id string) (email.Labels, error) {
	found, err := m.readableEntry(ctx, id)
	if err != nil {
		return nil, err
	}
	stored, err := m.readLabels()
	return stored.of(found), err
}

// PrepareRelabel implements email.Labeller. Any name will do: here a label exists while a message has it.
func (m *Mailbox) PrepareRelabel(ctx context.Context, id string, change email.Relabelling) (func(context.Context) error, error) {
	found, err := m.readableEntry(ctx, id)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error { return m.relabel(ctx, found, change) }, nil
}

// relabel locks a file, because several workers may share the folder.
func (m *Mailbox) relabel(ctx context.Context, e entry, change email.Relabelling) error {
	lock := flock.New(filepath.Join(m.dir, ".labels.lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return unavailable(err)
	}
	defer func() { _ = lock.Close() }()
	stored, err := m.readLabels()
	if err != nil {
		return err
	}
	present := stored.of(e)
	labels := append(present.Without(change.Remove), change.Add.Without(present)...)
	slices.Sort(labels)
	stored[e.ID] = labels
	content, err := json.MarshalIndent(stored, "", "  ")
	if err == nil {
		err = m.writeWhole(content, filepath.Join(m.dir, labelsFile))
	}
	if err != nil {
		return unavailable(err)
	}
	if err := datadir.Sync(m.dir); err != nil {
		return domain.Errorf(domain.CodeOutcomeUnknown, "the labels may not be on disk: %v", err)
	}
	return nil
}
