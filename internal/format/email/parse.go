package email

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"net/textproto"
	"regexp"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign/countersign/domain"
)

const (
	// maxParts is the most parts of a mail that can be read.
	maxParts = 1000
	// maxMultiparts is the most multipart sections of such a mail.
	//
	// maxMultiparts bounds the nesting too, since each level reads all that is below it again.
	maxMultiparts = 40
	// maxHeaderBytes is the size at which a header is cut, so that one sender cannot fill every search result and proposal.
	maxHeaderBytes = 32 << 10
	// maxSubject is the number of characters at which a subject is cut.
	maxSubject = 1000
)

var errTooNested = domain.Errorf(domain.CodeTooLarge, "the mail has more than %d multipart sections, which is the limit", maxMultiparts)

// Parse reads a raw mail of at most MaxSize bytes and 1,000 MIME parts. It leaves ID and ThreadID
// to the caller. What is not a mail is refused with CodeInvalid or CodeTooLarge, and the reason.
func Parse(raw []byte) (Message, error) {
	left := &allowance{files: maxParts, bytes: maxNestedBytes}
	message, _, err := parse(raw, left)
	message.Warning = strings.TrimSpace(message.Warning + " " + strings.Join(left.warnings, " "))
	return message, err
}

// parse also returns the bytes of each attachment, in the order of the message's list.
func parse(raw []byte, left *allowance) (Message, [][]byte, error) {
	root, err := readParts(raw)
	if err != nil {
		return Message{}, nil, err
	}
	w := walk{left: left, taken: map[string]int{}}
	text, header := w.part(root), root.Header
	w.tidyHeaders(header)
	from := w.addresses(header, "From")
	message := Message{
		Summary: Summary{
			From:    cmp.Or(from...),
			Subject: domain.Excerpt(oneLine(decodeWords(header.Get("Subject"))), maxSubject),
			Date:    w.date(header.Get("Date")),
			Snippet: snippet(text),
			To:      w.addresses(header, "To"),
			Cc:      w.addresses(header, "Cc"),
			Bcc:     w.addresses(header, "Bcc"),
			ReplyTo: w.addresses(header, "Reply-To"),
			Kind:    kindOf(root, w.undelivered),

			HasAttachments: len(w.files) > 0,
		},
		Text:           text,
		Attachments:    w.files,
		Authentication: authenticationOf(header, from),
		Calendars:      w.calendars,
		MessageID:      cmp.Or(MessageIDs(header.Get("Message-Id"))...),
		References:     MessageIDs(header.Get("References"), header.Get("In-Reply-To")),
		Marker:         oneLine(decodeWords(header.Get(MarkerHeader))),
	}
	if strings.Contains(message.From+message.Subject+text+strings.Join(w.calendars, ""), lost) {
		w.warn("Each " + lost + " stands for characters that could not be read: the mail names no charset, or the wrong one.")
	}
	message.Warning = strings.Join(w.warnings, " ")
	return message, w.contents, nil
}

// maxWarnings keeps a mail of many damaged parts from filling a result with their names.
const maxWarnings = 20

// warnings tell the reader of a mail what could not be read or was left out, in a sentence each.
type warnings []string

func (w *warnings) warn(sentence string) {
	if sentence = oneLine(sentence); len(*w) < maxWarnings && !slices.Contains(*w, sentence) {
		*w = append(*w, sentence)
	}
}

// tidyHeaders joins repeated lists of addresses, shortens what is too long, and leaves only UTF-8.
func (w *warnings) tidyHeaders(header textproto.MIMEHeader) {
	for _, name := range []string{"From", "To", "Cc", "Bcc", "Reply-To", "Subject", "References", "In-Reply-To"} {
		value := header.Get(name)
		if slices.Contains([]string{"From", "To", "Cc", "Bcc"}, name) {
			value = strings.Join(header.Values(name), ", ")
		}
		if len(value) > maxHeaderBytes {
			value = strings.ToValidUTF8(value[:maxHeaderBytes], "")
			w.warn(fmt.Sprintf("Its %s header was cut at 32 KiB.", name))
		}
		header.Set(name, wordsInUTF8(markLost(value)))
	}
}

func readParts(raw []byte) (*enmime.Part, error) {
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
	root, err := newParser(multiparts).ReadParts(bytes.NewReader(raw))
	if tooMany(multiparts) {
		return nil, errTooNested
	}
	if err != nil { // It quotes the file, which may be binary.
		return nil, domain.Errorf(domain.CodeInvalid, "not a mail: its headers or its MIME parts are malformed")
	}
	has := func(name string) bool { return root.Header.Get(name) != "" }
	if !slices.ContainsFunc([]string{"From", "To", "Subject", "Date", "Message-Id"}, has) {
		return nil, domain.Errorf(domain.CodeInvalid, "not a mail: it has no From, To, Subject, Date or Message-ID header")
	}
	if isMultipart(root) && root.FirstChild == nil { // No line is its boundary, so the parser has kept nothing.
		if end := headerEnd.FindIndex(raw); end != nil {
			root.Content = raw[end[1]:]
		}
	}
	return root, nil
}

var headerEnd = regexp.MustCompile(`\n\r?\n`)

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

// newParser undoes only the transfer encoding. Told that all text is UTF-8, the library neither converts nor guesses,
// so an attachment keeps its bytes.
func newParser(multiparts map[string]int) *enmime.Parser {
	parseForLibrary := func(value string) (string, map[string]string, []string, error) {
		mediaType, parameters := parseMediaType(value)
		if boundary := parameters["boundary"]; boundary != "" {
			if multiparts[boundary]++; tooMany(multiparts) {
				return "", nil, nil, errTooNested
			}
		}
		parameters["charset"] = "utf-8"
		return mediaType, parameters, nil, nil
	}
	return enmime.NewParser(
		enmime.SetCustomParseMediaType(parseForLibrary),
		enmime.DisableCharacterDetection(true),
		enmime.MinCharsetDetectRunes(math.MaxInt),
		enmime.MultipartWOBoundaryAsSinglePart(true),
		enmime.SkipMalformedParts(true),
		enmime.SetReadPartErrorPolicy(func(*enmime.Part, error) bool { return true }), // What came before the damage is kept.
		enmime.MaxMIMEParts(maxParts),
	)
}

// extendedName matches the start of a file name that states its charset (RFC 2231).
var extendedName = regexp.MustCompile(`(?i)\b((?:file)?name)(\*(?:0\*)?="?)([\w-]*)'`)

// maxParameters bounds a Content-Type or Content-Disposition, since the library's work grows with the square of their number.
const maxParameters = 100

// parseMediaType reads a Content-Type or a Content-Disposition. Its map is never nil.
func parseMediaType(value string) (string, map[string]string) {
	if pieces := strings.SplitN(value, ";", maxParameters+1); len(pieces) > maxParameters {
		value = strings.Join(pieces[:maxParameters], ";")
	}
	// The library drops a name in any charset but UTF-8, whose bytes it passes through.
	mediaType, parameters, _, err := mediatype.Parse(extendedName.ReplaceAllString(wordsInUTF8(value), "${1}${2}utf-8'"))
	if err != nil || parameters == nil {
		mediaType, _, _ = strings.Cut(value, ";")
		return strings.ToLower(strings.TrimSpace(mediaType)), map[string]string{}
	}
	if extended := extendedName.FindStringSubmatch(value); extended != nil {
		key := strings.ToLower(extended[1])
		parameters[key], _ = decodeText(extended[3], []byte(parameters[key]))
	}
	return mediaType, parameters
}

const snippetRunes = 200

// snippet passes over long links, which would fill it.
func snippet(text string) string {
	var start []rune
	for word := range strings.FieldsSeq(text) {
		if len(word) > snippetRunes/2 && strings.Contains(word, "://") {
			word = "…"
		}
		for _, r := range word + " " {
			if len(start) == snippetRunes {
				return strings.TrimSpace(string(start))
			}
			start = append(start, r)
		}
	}
	return strings.TrimSpace(string(start))
}
