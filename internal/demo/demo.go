// Package demo is a sample task: a few mails, a document, and a reply prepared for when there is no model.
// Everyone in it is made up.
package demo

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/countersign/countersign/domain"
)

const notesName = "billing-notes.md"

var (
	//go:embed sample/inbox/*.eml
	inbox embed.FS
	//go:embed sample/billing-notes.md
	notes string
	//go:embed sample/reply.txt
	reply string
)

// Task returns the sample Work Item.
func Task() domain.WorkItemRequest {
	return domain.WorkItemRequest{
		Title:        "Reply to the invoice question",
		Instructions: "Ada has asked about invoice 1042. Find her mail, look up the answer in " + notesName + ", and reply in her thread. Sign as Sam.",
		Documents:    []domain.DocumentUpload{{Name: notesName, Text: new(notes)}},
	}
}

// Draft returns the prepared reply to the message with this id.
func Draft(replyToID string) domain.Mail {
	return domain.Mail{To: []string{"Ada Example <ada@example.org>"}, Subject: "Re: Question about invoice 1042", Body: reply, ReplyToID: replyToID}
}

// Deliver writes the sample mail into a local mailbox's inbox folder. Doing so again changes nothing.
func Deliver(folder string) error {
	return fs.WalkDir(inbox, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		raw, err := inbox.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(folder, path.Base(name)), raw, 0o600)
	})
}
