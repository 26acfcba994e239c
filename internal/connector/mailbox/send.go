package mailbox

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// Send implements email.Account. Every call writes a new file, so a second send would show.
// The mail's own headers decide its thread.
func (m *Mailbox) Send(ctx context.Context, raw []byte, threadID string) (email.Sent, error) {
	message, err := email.Parse(raw)
	if err != nil {
		return email.Sent{}, domain.Errorf(domain.CodeRefused, "the local mailbox refused the mail: %v", err)
	}
	if err := ctx.Err(); err != nil {
		return email.Sent{}, unavailable(err)
	}
	if err := m.createFolders(); err != nil {
		return email.Sent{}, err
	}
	name := time.Now().UTC().Format("20060102-150405.000000-") + rand.Text()[:10]
	if err := m.publish(raw, filepath.Join(m.path(sent), name+extension)); err != nil {
		return email.Sent{}, unavailable(err)
	}
	if err := datadir.Sync(m.path(sent)); err != nil {
		return email.Sent{}, domain.Errorf(domain.CodeOutcomeUnknown, "the sent mail may not be on disk: %v", err)
	}

	receipt := email.Sent{ID: sent.id(name), ThreadID: threadID}
	if len(message.References) == 0 { // It starts a thread, so a mail merge needs no scan for each mail.
		message.ID = receipt.ID
		receipt.ThreadID = threadName(links(message)[0])
	} else if stored, err := m.Read(ctx, receipt.ID); err == nil { // The mail is sent now, and a failure here must not say otherwise.
		receipt.ThreadID = stored.ThreadID
	}
	return receipt, nil
}

// publish makes the file appear whole or not at all. A crash leaves nothing partial in sent.
func (m *Mailbox) publish(raw []byte, target string) error {
	temp, err := os.CreateTemp(m.dir, ".sending-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(raw)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), target)
}

// FindSent implements email.Account. It looks at every sent file, whatever the checkpoint.
func (m *Mailbox) FindSent(ctx context.Context, sought email.Sought) (email.Sent, bool, error) {
	current, err := m.scan(ctx)
	if err != nil {
		return email.Sent{}, false, err
	}
	for _, e := range current.entries {
		if e.folder == sent && sought.Marker != "" && e.Marker == sought.Marker {
			return email.Sent{ID: e.ID, ThreadID: e.ThreadID}, true, nil
		}
	}
	return email.Sent{}, false, nil
}
