package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// mailText writes a mail for an editor: headers, an empty line, and the body.
func mailText(mail domain.Mail) string {
	var text strings.Builder
	header := func(name string, values ...string) {
		if len(values) == 0 {
			values = []string{""}
		}
		for _, value := range values {
			fmt.Fprintf(&text, "%s: %s\n", name, value)
		}
	}
	header("To", mail.To...)
	header("Cc", mail.Cc...)
	header("Bcc", mail.Bcc...)
	header("Subject", mail.Subject)
	header("Attach", mail.Attachments...)
	header("Replies-To", mail.ReplyToID)
	// Editors end a file with a line break. One is added here, so that one can be taken off again.
	return text.String() + "\n" + mail.Body + "\n"
}

var emptyLine = regexp.MustCompile(`\n[ \t]*\n`)

// parseMailText reads what mailText wrote, and what a person has made of it.
func parseMailText(text string) (mail domain.Mail, err error) {
	if err := domain.CheckText("the mail", text); err != nil {
		return mail, err
	}
	// A CR in the headers is the editor's. One in the body alone may have been proposed.
	if headers, _, _ := strings.Cut(text, "\n\n"); strings.Contains(headers, "\r") {
		text = plaintext.LF(text)
	}
	gap := emptyLine.FindStringIndex(text)
	if gap == nil {
		return mail, errors.New("an empty line must stand between the headers and the body")
	}
	headers, body := text[:gap[0]], text[gap[1]:]
	mail.To, mail.Body = []string{}, strings.TrimSuffix(body, "\n")
	for i, line := range strings.Split(headers, "\n") {
		if err := setHeader(&mail, line); err != nil {
			return mail, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return mail, nil
}

func setHeader(mail *domain.Mail, line string) error {
	name, value, _ := strings.Cut(line, ":")
	value = strings.TrimPrefix(value, " ")
	switch strings.ToLower(name) {
	case "to":
		mail.To = append(mail.To, domain.SplitAddresses(value)...)
	case "cc":
		mail.Cc = append(mail.Cc, domain.SplitAddresses(value)...)
	case "bcc":
		mail.Bcc = append(mail.Bcc, domain.SplitAddresses(value)...)
	case "subject":
		return setOnce(&mail.Subject, name, value)
	case "replies-to":
		return setOnce(&mail.ReplyToID, name, strings.TrimSpace(value))
	case "attach":
		if strings.TrimSpace(value) != "" {
			mail.Attachments = append(mail.Attachments, value)
		}
	default:
		return fmt.Errorf("%q is not To, Cc, Bcc, Subject, Attach or Replies-To; the body starts after an empty line", domain.Excerpt(name, titleLength))
	}
	return nil
}

func setOnce(field *string, name, value string) error {
	if *field != "" {
		return fmt.Errorf("there can be only one %s", name)
	}
	*field = value
	return nil
}
