package email

import (
	"bytes"
	"cmp"
	"math"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/htmltext"
)

const (
	maxParts = 1000
	// maxMultiparts bounds the nesting too, since each level reads all that is below it again.
	maxMultiparts = 40
	// maxHeaderBytes and maxSubject keep one sender from filling every search result and proposal.
	maxHeaderBytes = 32 << 10
	maxSubject     = 1000
)

var errTooNested = domain.Errorf(domain.CodeTooLarge, "the mail has more than %d multipart sections, which is the limit", maxMultiparts)

// Parse reads a raw mail of at most MaxSize bytes and 1,000 MIME parts. It leaves ID and ThreadID
// to the caller. What is not a mail is refused with CodeInvalid or CodeTooLarge, and the reason.
func Parse(raw []byte) (Message, error) {
	envelope, err := readEnvelope(raw)
	if err != nil {
		return Message{}, err
	}
	text := readText(envelope)
	header := envelope.Root.Header
	cut := cutHeaders(header)
	from, subject := cmp.Or(readAddresses(header.Get("From"))...), domain.Excerpt(oneLine(decodeWords(header.Get("Subject"))), maxSubject)
	return Message{
		Summary: Summary{
			From:    from,
			Subject: subject,
			Date:    readDate(header.Get("Date")),
			Snippet: snippet(text),
			To:      readAddresses(header.Get("To")),
			Cc:      readAddresses(header.Get("Cc")),
			ReplyTo: readAddresses(header.Get("Reply-To")),
		},
		Text:        text,
		Attachments: listAttachments(envelope),
		Warning:     strings.TrimSpace(warningFor(from, subject, text) + cut),
		MessageID:   cmp.Or(messageIDs(header.Get("Message-Id"))...),
		References:  messageIDs(header.Get("References"), header.Get("In-Reply-To")),
		Marker:      oneLine(decodeWords(header.Get(MarkerHeader))),
	}, nil
}

// cutHeaders joins repeated lists of recipients and shortens what is too long. It returns a warning if it had to.
func cutHeaders(header textproto.MIMEHeader) (warning string) {
	for _, name := range []string{"From", "To", "Cc", "Reply-To", "Subject", "References", "In-Reply-To"} {
		value := header.Get(name)
		if name == "To" || name == "Cc" {
			value = strings.Join(header.Values(name), ", ")
		}
		if len(value) > maxHeaderBytes {
			value, warning = strings.ToValidUTF8(value[:maxHeaderBytes], ""), warning+" Its "+name+" header was cut at 32 KiB."
		}
		header.Set(name, value)
	}
	return warning
}

func readEnvelope(raw []byte) (*enmime.Envelope, error) {
	if err := CheckSize(int64(len(raw))); err != nil {
		return nil, err
	}
	// Only a byte order mark speaks for the whole file, since each part has a charset of its own.
	raw, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // It replaces what it cannot read.
	if !bytes.Contains(raw, []byte("\n")) {                              // With CR alone, the first header would swallow the mail.
		raw = bytes.ReplaceAll(raw, []byte("\r"), []byte("\n"))
	}
	raw = trimPreamble(raw)
	if len(raw) == 0 {
		return nil, domain.Errorf(domain.CodeInvalid, "not a mail: it is empty")
	}
	multiparts := map[string]int{}
	envelope, err := newParser(multiparts).ReadEnvelope(bytes.NewReader(raw))
	if tooMany(multiparts) {
		return nil, errTooNested
	}
	if err != nil { // It quotes the file, which may be binary.
		return nil, domain.Errorf(domain.CodeInvalid, "not a mail: its headers or its MIME parts are malformed")
	}
	has := func(name string) bool { return envelope.Root.Header.Get(name) != "" }
	if !slices.ContainsFunc([]string{"From", "To", "Subject", "Date", "Message-Id"}, has) {
		return nil, domain.Errorf(domain.CodeInvalid, "not a mail: it has no From, To, Subject, Date or Message-ID header")
	}
	return envelope, nil
}

// trimPreamble removes what editors and mbox exports put before the first header.
func trimPreamble(raw []byte) []byte {
	raw = bytes.TrimLeft(raw, " \t\r\n")
	if bytes.HasPrefix(raw, []byte("From ")) && !bytes.HasPrefix(raw, []byte("From :")) {
		_, raw, _ = bytes.Cut(raw, []byte("\n"))
	}
	return raw
}

// tooMany counts sections by their boundaries, since the parser reads each one's header a few times. A mail may reuse a boundary.
func tooMany(readings map[string]int) bool {
	const mostPerSection = 4
	sections := 0
	for _, times := range readings {
		sections += (times + mostPerSection - 1) / mostPerSection
	}
	return sections > maxMultiparts
}

// newParser trusts a declared charset. Without one it reads UTF-8, where the library would guess.
func newParser(multiparts map[string]int) *enmime.Parser {
	parseMediaType := func(value string) (string, map[string]string, []string, error) {
		mediaType, params, invalid, err := mediatype.Parse(value)
		if boundary := params["boundary"]; boundary != "" {
			if multiparts[boundary]++; tooMany(multiparts) {
				return "", nil, nil, errTooNested
			}
		}
		if err == nil && strings.HasPrefix(mediaType, "text/") && strings.EqualFold(cmp.Or(params["charset"], "us-ascii"), "us-ascii") {
			params["charset"] = "utf-8"
		}
		return mediaType, params, invalid, err
	}
	return enmime.NewParser(
		enmime.SetCustomParseMediaType(parseMediaType),
		enmime.DisableCharacterDetection(true),
		enmime.MinCharsetDetectRunes(math.MaxInt), // For a part with no Content-Type, which the option above misses.
		enmime.DisableTextConversion(true),
		enmime.MultipartWOBoundaryAsSinglePart(true),
		enmime.MaxMIMEParts(maxParts),
	)
}

func readText(envelope *enmime.Envelope) string {
	if strings.TrimSpace(envelope.Text) != "" || envelope.HTML == "" {
		return cleanText(envelope.Text)
	}
	return cleanText(htmltext.From(envelope.HTML))
}

// readDate returns zero for a date that is missing, malformed or beyond what JSON can hold in every time zone.
func readDate(header string) time.Time {
	date, err := mail.ParseDate(header)
	if date = date.UTC(); err != nil || date.Year() <= 1 || date.Year() >= 9999 {
		return time.Time{}
	}
	return date
}
