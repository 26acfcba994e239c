package email

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"mime"
	"net/mail"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/htmltext"
	"github.com/countersign/countersign/internal/format/plaintext"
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
	raw, _, _ = transform.Bytes(xunicode.BOMOverride(transform.Nop), raw) // It replaces what it cannot read.
	if !bytes.Contains(raw, []byte("\n")) {                               // With CR alone, the first header would swallow the mail.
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

const (
	snippetRunes = 200
	// lost stands for bytes that are not text in the mail's charset. Refusing the mail would hide all the rest.
	lost = "\uFFFD"
)

func warningFor(texts ...string) string {
	if !strings.Contains(strings.Join(texts, ""), lost) {
		return ""
	}
	return "Each " + lost + " stands for characters that could not be read: the mail names no charset, or the wrong one."
}

// cleanText makes a body safe to store: UTF-8 with LF line ends and no NUL.
func cleanText(text string) string {
	return plaintext.LF(strings.ReplaceAll(strings.ToValidUTF8(text, lost), "\x00", ""))
}

// oneLine makes a decoded header safe to store, and to quote in a reply's header.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// decodeWords leaves text in an unknown charset as it came.
func decodeWords(header string) string {
	decoded, err := wordDecoder.DecodeHeader(header)
	if err != nil {
		return header
	}
	return decoded
}

func snippet(text string) string {
	var start []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range word + " " {
			if len(start) == snippetRunes {
				return strings.TrimSpace(string(start))
			}
			start = append(start, r)
		}
	}
	return strings.TrimSpace(string(start))
}

// AttachmentContent returns the attachment of a raw mail that Parse lists with this hash.
func AttachmentContent(raw []byte, hash domain.Digest) ([]byte, error) {
	envelope, err := readEnvelope(raw)
	if err != nil {
		return nil, err
	}
	for _, part := range envelope.Root.DepthMatchAll(isAttachment) {
		if domain.DigestOf(part.Content) == hash {
			return part.Content, nil
		}
	}
	return nil, domain.Errorf(domain.CodeNotFound, "the message no longer has that attachment")
}

func listAttachments(envelope *enmime.Envelope) []AttachmentInfo {
	var files []AttachmentInfo
	taken := map[string]bool{}
	for _, part := range envelope.Root.DepthMatchAll(isAttachment) {
		name := freeName(cmp.Or(shortName(oneLine(part.FileName)), "attachment"), taken)
		taken[name] = true
		files = append(files, AttachmentInfo{Name: name, MediaType: domain.Excerpt(mediaTypeOf(part), maxNameLength), Size: len(part.Content), SHA256: domain.DigestOf(part.Content)})
	}
	return files
}

// maxNameLength is about what a file system allows.
const maxNameLength = 250

// shortName keeps the extension of a name that it cuts.
func shortName(name string) string {
	extension := path.Ext(name)
	return domain.Excerpt(strings.TrimSuffix(name, extension), maxNameLength) + domain.Excerpt(extension, maxNameLength)
}

// freeName numbers a repeated name before its extension, which still has to say what kind of file it is.
func freeName(name string, taken map[string]bool) string {
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s (%d)%s", stem, number, extension)
	}
	return name
}

// mediaTypeOf keeps a charset only where it still applies: the parser has turned text parts into UTF-8.
func mediaTypeOf(part *enmime.Part) string {
	if part.Charset == "" || part.TextContent() {
		return oneLine(part.ContentType)
	}
	return oneLine(mime.FormatMediaType(part.ContentType, map[string]string{"charset": part.Charset}))
}

func isAttachment(part *enmime.Part) bool {
	if strings.HasPrefix(part.ContentType, "multipart/") {
		return false
	}
	isBody := slices.Contains([]string{"", "text/plain", "text/html"}, part.ContentType)
	return !isBody || part.Disposition == "attachment" || part.FileName != ""
}
