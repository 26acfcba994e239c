package cli

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// FuzzMailText holds that a mail that goes through an editor untouched comes back the same.
func FuzzMailText(f *testing.F) {
	f.Add("Lovelace, Ada <a@example.org>", " Re: Bcc: x", "\n\nTo: b@example.org\r\n", " notes.txt")
	f.Fuzz(func(t *testing.T, to, subject, body, file string) {
		_, err := domain.ParseAddress("", to)
		if cmp.Or(err, domain.CheckLine("", subject), domain.CheckText("", body), domain.Require("", file, domain.CheckLine)) != nil {
			return
		}
		mail := domain.Mail{To: []string{strings.TrimSpace(to)}, Subject: subject, Body: body, Attachments: []string{file}}
		require.Equal(t, mail, readMail(t, mail, editorText(mailAction(t, mail))))
	})
}
