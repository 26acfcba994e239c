package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestMailTextRoundTrip(t *testing.T) {
	for _, body := range []string{"", "No line break", "One\n", "\n\nTo: eve@example.org\n\n", "Mixed\r\nends \t\n請求書"} {
		mail := domain.Mail{To: []string{"Example, Zoë <zoe@example.org>", `"Ben, B." <ben@example.org>`}, Bcc: []string{"sam@example.com"},
			Subject: "  Re: a: b ", Body: body, ReplyToID: "sent/1", Attachments: []string{"a, b.pdf", "notes.md"}}
		back, err := parseMailText(mailText(mail))
		require.NoError(t, err)
		require.Equal(t, mail, back)
	}
}

func TestMailTextAsPeopleWriteIt(t *testing.T) {
	for _, content := range []string{
		"\ufeffto: ada@example.org, Example, Ben <ben@example.org>,\r\nCC:sam@example.com\r\nSubject: Hi\r\n\r\nOne\r\nTwo\r\n",
		"To: ada@example.org, Example, Ben <ben@example.org>\nCc: sam@example.com\r\nSubject: Hi\r\rOne\r\nTwo",
		"To: ada@example.org, Example, Ben <ben@example.org>\nCc: sam@example.com\nSubject: Hi\n \nOne\nTwo\n",
	} {
		text, err := readText(saved(t, content), domain.MaxTextBytes)
		require.NoError(t, err)
		mail, err := parseMailText(text)
		require.NoError(t, err)
		require.Equal(t, domain.Mail{To: []string{"ada@example.org", "Example, Ben <ben@example.org>"}, Cc: []string{"sam@example.com"}, Subject: "Hi", Body: "One\nTwo"}, mail)
	}
}

func TestMailTextThatCannotBeRead(t *testing.T) {
	for text, want := range map[string]string{
		"To: ada@example.org\nHello":             "an empty line must stand",
		"To: ada@example.org\nFrom: me\n\nHello": `line 2: "From" is not`,
		"Subject: a\nSubject: b\n\nHello":        "line 2: there can be only one Subject",
		"Subject: a\n\ncaf\xe9":                  "must be UTF-8",
	} {
		_, err := parseMailText(text)
		require.ErrorContains(t, err, want)
	}
}
