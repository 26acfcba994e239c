package mail

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/document"
	"github.com/countersign/countersign/internal/format/email"
)

// maxAttachmentBytes is the size of all the files that one mail attaches.
//
// maxAttachmentBytes keeps a mail under Gmail's 35 MiB once base64 has added its third.
const maxAttachmentBytes = 25_000_000

// attach sets the action's attachments: the task's files, then those of a forwarded message, then those that mail_attachments names.
// It hands the bytes of the last two kinds, and of uploads, to the broker, which stores them with the run, so the mail no longer needs their messages.
func (w *writing) attach(ctx context.Context, action *domain.Action) error {
	own, err := w.Store.Attachments(ctx, w.Run, w.CallID, w.Edits, w.wanted.Attachments)
	if err != nil {
		return err
	}
	taken, err := w.forwardedFiles(ctx)
	if err != nil {
		return err
	}
	for i, named := range w.wanted.MailAttachments {
		file, err := w.namedFile(ctx, fmt.Sprintf("arguments.mail_attachments[%d]", i), named)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(taken, func(other domain.Document) bool { return other.SHA256 == file.SHA256 && other.Name == file.Name }) {
			taken = append(taken, file)
		}
	}
	size := 0
	for _, file := range slices.Concat(own, taken) {
		size += file.Size
	}
	if size > maxAttachmentBytes {
		return domain.TooLarge("arguments.attachments", size, maxAttachmentBytes)
	}
	uploaded := slices.DeleteFunc(slices.Clone(own), func(file domain.Document) bool { return !file.Uploaded })
	if action.Context.Files, err = w.fetch(ctx, slices.Concat(uploaded, taken)); err != nil {
		return err
	}
	action.Attachments = own
	for _, file := range taken {
		w.noteSource(file.FromMail.ID)
		file.Name = freeName(action.Attachments, file.Name)
		action.Attachments = append(action.Attachments, file)
	}
	return nil
}

// forwardedFiles leaves out the files inside an attached mail, which go with it.
func (w *writing) forwardedFiles(ctx context.Context) (files []domain.Document, err error) {
	if w.wanted.ForwardID == "" {
		return nil, nil
	}
	if w.keepsParent() {
		return slices.DeleteFunc(slices.Clone(w.before.Attachments), func(file domain.Document) bool { return file.FromMail != domain.MailFile{ID: w.wanted.ForwardID} }), nil
	}
	parent, err := w.parent(ctx)
	for _, file := range parent.Attachments {
		if file.Within == "" {
			files = append(files, fileOf(file, domain.MailFile{ID: parent.ID}))
		}
	}
	return files, err
}

func (w *writing) namedFile(ctx context.Context, field string, named domain.MailFile) (domain.Document, error) {
	if at := slices.IndexFunc(w.before.Attachments, func(file domain.Document) bool { return file.FromMail == named }); at >= 0 {
		return w.before.Attachments[at], nil
	}
	message, err := w.message(ctx, field+".id", named.ID)
	if err != nil {
		return domain.Document{}, err
	}
	listed, err := document.Attached(message.Attachments, field+".name", named.Name)
	if err != nil {
		return domain.Document{}, err
	}
	at := slices.IndexFunc(message.Attachments, func(file email.AttachmentInfo) bool { return file.Name == listed.Name })
	return fileOf(message.Attachments[at], domain.MailFile{ID: message.ID, Name: listed.Name}), nil
}

// extensions are for the kinds of file that mail programs send with no name. The system's own table differs between machines.
var extensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
	"application/pdf": ".pdf", "message/rfc822": ".eml", "text/calendar": ".ics"}

func fileOf(file email.AttachmentInfo, from domain.MailFile) domain.Document {
	name := strings.TrimPrefix(file.Name, file.Within)
	if kind, _, _ := strings.Cut(file.MediaType, ";"); path.Ext(name) == "" && strings.HasPrefix(name, "attachment") {
		name += extensions[kind]
	}
	return domain.Document{Name: name, MediaType: cmp.Or(file.MediaType, "application/octet-stream"), Size: file.Size, SHA256: file.SHA256, FromMail: from}
}

// freeName numbers a name that is taken, since five suppliers may each have sent an invoice.pdf.
func freeName(attached []domain.Document, wanted string) string {
	taken := map[string]bool{}
	for _, file := range attached {
		taken[file.Name] = true
	}
	name, extension := wanted, path.Ext(wanted)
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(wanted, extension), number, extension)
	}
	return name
}

// fetch returns the bytes of files by their hashes. It asks the account once for each message, and not for what an edit keeps.
func (w *writing) fetch(ctx context.Context, files []domain.Document) (contents map[domain.Digest][]byte, err error) {
	contents, hashes := map[domain.Digest][]byte{}, map[string][]domain.Digest{}
	for _, file := range files {
		if content, inHand := w.before.Context.Files[file.SHA256]; inHand {
			contents[file.SHA256] = content
		} else if !slices.Contains(w.before.Attachments, file) {
			hashes[file.FromMail.ID] = append(hashes[file.FromMail.ID], file.SHA256)
		} else if contents[file.SHA256], err = w.Store.Content(ctx, w.Run.Owner, file); err != nil {
			return nil, err
		}
	}
	for id, wanted := range hashes {
		for _, hash := range wanted {
			if contents[hash], err = w.used.Attachment(ctx, id, hash); err != nil {
				return nil, w.reportError(ctx, w.used, err)
			}
		}
	}
	return contents, nil
}

func hashes(documents []domain.Document) []string {
	list := make([]string, len(documents))
	for i, document := range documents {
		list[i] = string(document.SHA256)
	}
	slices.Sort(list)
	return list
}
