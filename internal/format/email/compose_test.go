package email_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

func sampleDraft() email.Draft {
	return email.Draft{
		From:    "owner@example.org",
		To:      []mail.Address{{Name: "Ada Example", Address: "ada@example.com"}},
		Subject: "Hello",
		Body:    "Hello, Ada.\n",
		Marker:  "marker-1",
	}
}

// roundTrip requires that the standard library decodes the composed mail to the draft.
func roundTrip(t *testing.T, draft email.Draft) mail.Header {
	t.Helper()
	raw, err := email.Compose(draft)
	require.NoError(t, err)
	for line := range strings.SplitSeq(string(raw), "\r\n") {
		require.LessOrEqual(t, len(line), 998)
		require.False(t, strings.ContainsAny(line, "\r\n"), "bare line break in %q", line)
	}
	msg, err := mail.ReadMessage(bytes.NewReader(raw))
	require.NoError(t, err)

	subject, err := new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject"))
	require.NoError(t, err)
	require.Equal(t, draft.Subject, subject)
	require.Equal(t, draft.Marker, msg.Header.Get(email.MarkerHeader))
	require.Equal(t, draft.To, decodeAddresses(t, msg.Header, "To"))
	require.Equal(t, draft.Cc, decodeAddresses(t, msg.Header, "Cc"))
	require.Equal(t, draft.Bcc, decodeAddresses(t, msg.Header, "Bcc"))

	body, files := decodeContent(t, msg)
	require.Equal(t, strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(draft.Body), body)
	require.Len(t, files, len(draft.Attachments))
	for i, want := range draft.Attachments {
		require.Equal(t, want.Name, files[i].Name)
		require.Equal(t, string(want.Content), string(files[i].Content))
	}
	return msg.Header
}

func decodeAddresses(t *testing.T, header mail.Header, name string) []mail.Address {
	t.Helper()
	if header.Get(name) == "" {
		return nil
	}
	parsed, err := header.AddressList(name)
	require.NoError(t, err)
	var list []mail.Address
	for _, address := range parsed {
		list = append(list, *address)
	}
	return list
}

func decodeContent(t *testing.T, msg *mail.Message) (body string, files []email.Attachment) {
	t.Helper()
	mediaType, params, err := mime.ParseMediaType(msg.Header.Get("Content-Type"))
	require.NoError(t, err)
	if mediaType == "text/plain" {
		require.Equal(t, "quoted-printable", msg.Header.Get("Content-Transfer-Encoding"))
		return string(readAll(t, quotedprintable.NewReader(msg.Body))), nil
	}
	parts := multipart.NewReader(msg.Body, params["boundary"])
	part, err := parts.NextPart()
	require.NoError(t, err)
	body = string(readAll(t, part))
	for part, err = parts.NextPart(); err == nil; part, err = parts.NextPart() {
		_, disposition, err := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		require.NoError(t, err)
		mediaType, _, err := mime.ParseMediaType(part.Header.Get("Content-Type"))
		require.NoError(t, err)
		content := readAll(t, base64.NewDecoder(base64.StdEncoding, part))
		files = append(files, email.Attachment{Name: disposition["filename"], MediaType: mediaType, Content: content})
	}
	require.ErrorIs(t, err, io.EOF)
	return body, files
}

func readAll(t *testing.T, r io.Reader) []byte {
	t.Helper()
	content, err := io.ReadAll(r)
	require.NoError(t, err)
	return content
}

var awkwardText = []string{
	"Example, Ada", `Ada "The Countess" Example`, `back\slash`, `Zoë \ Exämple`, "Exämple, Zoë (Sales)",
	"会議の議事録 🎉", "=?utf-8?q?not_encoded?=", "a =?utf-8?b?eA==?= b", " padded  twice ", "tab\there",
	"<eve@example.net>", "50% + a;b=c", ".", "\x00\x7f", strings.Repeat("x", 2000), strings.Repeat(`"`, 300),
	strings.Repeat("long words ", 200) + "end", strings.Repeat("長", 700),
}

func TestComposeKeepsAwkwardText(t *testing.T) {
	t.Parallel()
	for i, text := range awkwardText {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			draft := sampleDraft()
			draft.Subject, draft.Body = text, text+"\n.\ntrailing  \n"+text
			draft.To = []mail.Address{{Name: text, Address: "ada@example.com"}, {Address: "odd one@example.com"}}
			draft.Bcc = []mail.Address{{Name: text, Address: "zoë@example.net"}}
			roundTrip(t, draft)
			draft.Attachments = []email.Attachment{{Name: text, MediaType: "text/plain", Content: []byte(text)}}
			roundTrip(t, draft)
		})
	}
}

func TestComposeKeepsRandomDrafts(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The fixed seed makes a failure repeatable.
	pieces := append([]string{" ", "  ", "=", "?", "=?", "?=", "_", `"`, `\`, ",", "é", "--", "word"}, awkwardText[:14]...)
	text := func(extra ...string) string {
		choices := slices.Concat(extra, pieces)
		var built strings.Builder
		for range random.IntN(12) {
			built.WriteString(choices[random.IntN(len(choices))])
		}
		return built.String()
	}
	for range 500 {
		draft := sampleDraft()
		draft.Subject, draft.Body = text(), text("\n", "\r\n", "\r", "\n.\n")
		draft.To[0].Name = text()
		for i := range random.IntN(4) {
			draft.Cc = append(draft.Cc, mail.Address{Name: text(), Address: fmt.Sprintf("cc%d@example.net", i)})
		}
		for range random.IntN(3) {
			draft.Attachments = append(draft.Attachments, email.Attachment{Name: text() + "x", Content: []byte(text("\n", "\xff"))})
		}
		roundTrip(t, draft)
	}
}

func TestComposeKeepsFilesByteForByte(t *testing.T) {
	t.Parallel()
	draft := sampleDraft()
	draft.Body = ""
	draft.Attachments = []email.Attachment{
		{Name: "unix.txt", MediaType: "text/plain; charset=utf-8", Content: []byte("one\ntwo \n")},
		{Name: "forwarded.eml", MediaType: "message/rfc822", Content: []byte("Subject: Hi\n\nHi\n")},
		{Name: "empty.pdf", MediaType: "application/pdf"},
		{Name: "blob", MediaType: "nonsense", Content: []byte{0, 255, '\r'}},
	}
	roundTrip(t, draft)

	raw, err := email.Compose(draft)
	require.NoError(t, err)
	parsed, err := email.Parse(raw)
	require.NoError(t, err)
	for i, file := range parsed.Attachments {
		content, err := email.AttachmentContent(raw, file.SHA256)
		require.NoError(t, err)
		assert.Len(t, content, file.Size)
		parsed.Attachments[i].SHA256 = ""
	}
	assert.Equal(t, []email.AttachmentInfo{
		{Name: "unix.txt", MediaType: "text/plain", Size: 9},
		{Name: "forwarded.eml", MediaType: "application/octet-stream", Size: 16},
		{Name: "empty.pdf", MediaType: "application/pdf"},
		{Name: "blob", MediaType: "application/octet-stream", Size: 3},
	}, parsed.Attachments)
}

func TestComposeRevealsNothingOfThisMachine(t *testing.T) {
	t.Parallel()
	header := roundTrip(t, sampleDraft())
	assert.Empty(t, header.Get("User-Agent"))
	assert.Empty(t, header.Get("X-Mailer"))
	assert.Regexp(t, `^<\w+@example\.org>$`, header.Get("Message-Id"))
	assert.Regexp(t, `\+0000$`, header.Get("Date"))
}

func TestComposeReply(t *testing.T) {
	t.Parallel()
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf("<%d@example.com>", i))
	}
	for name, tc := range map[string]struct {
		parent                    string
		ancestors                 []string
		wantParent, wantAncestors string
	}{
		"ordinary":  {"<b@example.com>", []string{"<a@example.com>"}, "<b@example.com>", "<a@example.com> <b@example.com>"},
		"injection": {"<b@example.com>\r\nBcc: <eve@example.net>", []string{"<a\r\nBcc: eve@example.net>"}, "<b@example.com>", "<b@example.com>"},
		"too long":  {"<" + strings.Repeat("x", 2000) + ">", []string{"<é@example.com>"}, "", ""},
		"too many":  {many[499], many, many[499], many[0] + " " + strings.Join(many[481:], " ")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			draft := sampleDraft()
			draft.InReplyTo, draft.References = tc.parent, tc.ancestors
			header := roundTrip(t, draft)
			assert.Equal(t, tc.wantParent, header.Get("In-Reply-To"))
			assert.Equal(t, tc.wantAncestors, header.Get("References"))
		})
	}
}

func TestComposeRefuses(t *testing.T) {
	t.Parallel()
	const injected = "x\r\nBcc: eve@example.net"
	for field, spoil := range map[string]func(*email.Draft){
		"from":    func(d *email.Draft) { d.From += "\r\n" },
		"to":      func(d *email.Draft) { d.To = nil },
		"to[0]":   func(d *email.Draft) { d.To[0].Name = injected },
		"cc[0]":   func(d *email.Draft) { d.Cc = []mail.Address{{Address: "ada@example.com\nBcc: eve"}} },
		"bcc[0]":  func(d *email.Draft) { d.Bcc = []mail.Address{{Address: "ada@example.com>, <eve"}} },
		"subject": func(d *email.Draft) { d.Subject = "one\rtwo" },
		"marker":  func(d *email.Draft) { d.Marker = injected },
		"body":    func(d *email.Draft) { d.Body = "\xff" },

		"attachments[0]":            func(d *email.Draft) { d.Attachments = []email.Attachment{{}} },
		"attachments[0].name":       func(d *email.Draft) { d.Attachments = []email.Attachment{{Name: injected}} },
		"attachments[0].media_type": func(d *email.Draft) { d.Attachments = []email.Attachment{{Name: "a", MediaType: injected}} },
	} {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			draft := sampleDraft()
			spoil(&draft)
			_, err := email.Compose(draft)
			require.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
			assert.Equal(t, field, domain.AsError(err).Field)
		})
	}
}

func TestComposeRefusesOversizeMail(t *testing.T) {
	t.Parallel()
	draft := sampleDraft()
	draft.Attachments = []email.Attachment{{Name: "big", Content: make([]byte, email.MaxSize/4*3)}}
	_, err := email.Compose(draft)
	assert.Equal(t, domain.CodeTooLarge, domain.CodeOf(err))
}
