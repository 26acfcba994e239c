package email_test

import (
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// FuzzCompose holds that what may be approved reaches a reader as it was shown, or is refused by name.
func FuzzCompose(f *testing.F) {
	f.Add(`Zoë, "Z" <z@example.org>`, " =?utf-8?q?x?=  y", "a\r\n.\rb ", "résumé; 1.txt")
	f.Add("a@example.org", strings.Repeat("é", 100), "From x\n", `a"b\c`)
	f.Fuzz(func(t *testing.T, to, subject, body, file string) {
		address, err := domain.ParseAddress("to", to)
		if err != nil {
			return
		}
		draft := sampleDraft()
		draft.To, draft.Subject, draft.Body = []mail.Address{address}, subject, body
		draft.Attachments = []email.Attachment{{Name: file, MediaType: "text/plain", Content: []byte(body)}}
		if _, err := email.Compose(draft); err != nil {
			require.NotEmpty(t, domain.AsError(err).Field)
			return
		}
		roundTrip(t, draft)
	})
}

// FuzzReferences holds that a stranger's ids can neither block a reply nor add to its headers.
func FuzzReferences(f *testing.F) {
	f.Add("<p@example.org>", "<a@example.org>\r\nBcc: x@example.org <p@example.org> <a@example.org>")
	f.Add("bare@example.org", strings.Repeat("<x> <", 30))
	f.Fuzz(func(t *testing.T, parent, ancestors string) {
		draft := sampleDraft()
		draft.InReplyTo, draft.References = parent, []string{ancestors}
		header := roundTrip(t, draft)
		ids, replyTo := strings.Fields(header.Get("References")), header.Get("In-Reply-To")
		require.LessOrEqual(t, len(ids), 20)
		for _, id := range ids {
			require.Regexp(t, `^<[!-~]+>$`, id)
			require.Contains(t, "<"+parent+"> <"+ancestors+">", id)
		}
		if replyTo != "" {
			require.Equal(t, replyTo, ids[len(ids)-1])
		}
	})
}
