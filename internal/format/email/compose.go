package email

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"net/mail"
	"time"
	"unicode/utf8"

	gomail "github.com/wneessen/go-mail"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// Compose returns the raw mail for a draft. A recipient decodes exactly the draft's names, subject,
// body and files, except that every line break in the body becomes CRLF.
// A draft that cannot be written so is refused with CodeInvalid or CodeTooLarge.
func Compose(draft Draft) ([]byte, error) {
	from, err := mail.ParseAddress(draft.From)
	if err != nil || hasLineBreak(draft.From) {
		return nil, domain.Invalidf("from", "is not a mail address")
	}
	if err := draft.check(*from); err != nil {
		return nil, err
	}

	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	// The library's defaults would give this machine's name and time zone.
	msg.SetMessageIDWithValue(rand.Text() + "@" + messageIDHost(from.Address))
	msg.SetDateWithValue(time.Now().In(cmp.Or(draft.Zone, time.UTC)))
	// Its own formatting drops Bcc and lets text pass for an encoded word.
	for name, words := range draft.headers(*from) {
		if len(words) > 0 {
			msg.SetGenHeaderPreformatted(gomail.Header(name), fold(name, words))
		}
	}
	msg.SetBodyString(gomail.TypeTextPlain, plaintext.LF(draft.Body))
	for _, file := range draft.Attachments {
		msg.AttachReadSeeker(file.Name, bytes.NewReader(file.Content), file.setHeaders)
	}

	var raw bytes.Buffer
	if _, err := msg.WriteTo(&raw); err != nil {
		return nil, fmt.Errorf("write mail: %w", err)
	}
	if err := CheckSize(int64(raw.Len())); err != nil {
		return nil, err
	}
	return raw.Bytes(), nil
}

// headers returns each header's value as the words between which it may be folded.
func (d Draft) headers(from mail.Address) map[string][]string {
	parent := messageIDs(d.InReplyTo)
	parent = parent[:min(len(parent), 1)]
	return map[string][]string{
		"From":        addressWords([]mail.Address{from}),
		"To":          addressWords(d.To),
		"Cc":          addressWords(d.Cc),
		"Bcc":         addressWords(d.Bcc),
		"Subject":     textWords(d.Subject),
		"In-Reply-To": parent,
		"References":  replyReferences(d.References, parent),
		MarkerHeader:  textWords(d.Marker),
	}
}

func (d Draft) check(from mail.Address) error {
	if len(d.To)+len(d.Cc)+len(d.Bcc) == 0 {
		return domain.Invalidf("to", "needs at least one recipient")
	}
	if !utf8.ValidString(d.Body) {
		return domain.Invalidf("body", "is not valid UTF-8")
	}
	problems := []error{
		checkAddress("from", from),
		checkHeaderText("subject", d.Subject),
		checkHeaderText("marker", d.Marker),
		checkAddresses("to", d.To),
		checkAddresses("cc", d.Cc),
		checkAddresses("bcc", d.Bcc),
	}
	for i, file := range d.Attachments {
		problems = append(problems, file.check(fmt.Sprintf("attachments[%d]", i)))
	}
	return cmp.Or(problems...)
}
