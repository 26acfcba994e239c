package email

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jhillyerd/enmime/v2"

	"github.com/countersign/countersign/internal/format/calendar"
	"github.com/countersign/countersign/internal/format/htmltext"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// walk goes through one mail's MIME tree in order. Each part becomes text, a listed file or a warning.
type walk struct {
	warnings
	left *allowance

	files    []AttachmentInfo
	contents [][]byte
	// taken counts the uses of each file name.
	taken     map[string]int
	calendars []string
	// undelivered is set by a delivery report that tells of a failure.
	undelivered bool
}

// bodyTypes are shown as a part of the mail, unless they come as a file.
var bodyTypes = []string{"", "text", "text/plain", "text/html", "text/markdown", "text/enriched"}

// reportTypes are what mail servers add to their notices, with the heading of each.
var reportTypes = map[string]string{
	"message/delivery-status": "Delivery report", "message/global-delivery-status": "Delivery report",
	"message/disposition-notification": "Read receipt", "message/feedback-report": "Complaint report",
	"text/rfc822-headers": "Headers of the mail that this is about", "message/global-headers": "Headers of the mail that this is about",
}

// maxInvitation is the size of an invitation that is shown in a mail's text. A larger one can still be read as an attachment.
const maxInvitation = 128 << 10

var failedAction = regexp.MustCompile(`(?im)^Action:\s*failed`)

// part returns the text that a part shows.
func (w *walk) part(part *enmime.Part) string {
	if part.ContentType == "" { // The library then reads no disposition, and an attachment would pass for the body.
		disposition, parameters := parseMediaType(part.Header.Get("Content-Disposition"))
		part.Disposition, part.FileName = disposition, decodeWords(parameters["filename"])
	}
	w.noteDamage(part)
	if part.ContentType == "" && part.Parent != nil && part.Parent.ContentType == "multipart/digest" {
		part.ContentType = "message/rfc822"
	}
	extension, asFile := strings.ToLower(path.Ext(part.FileName)), part.Disposition == "attachment" || part.FileName != ""
	switch {
	case isMultipart(part):
		return w.multipart(part)
	case reportTypes[part.ContentType] != "":
		w.undelivered = w.undelivered || failedAction.Match(part.Content)
		if asFile {
			w.attach(part)
		}
		return "[" + reportTypes[part.ContentType] + "]\n" + w.decode(part, part.Content)
	case part.ContentType == "message/rfc822" || part.ContentType == "message/global" || extension == ".eml":
		return w.mail(part)
	case part.ContentType == "text/calendar" || part.ContentType == "application/ics" || extension == ".ics":
		if len(part.Content) <= maxInvitation {
			w.calendars = append(w.calendars, w.decode(part, calendar.Unfold(part.Content)))
		}
		if asFile || len(part.Content) > maxInvitation {
			w.attach(part)
		}
		return ""
	case asFile || !slices.Contains(bodyTypes, part.ContentType):
		w.noteSealed(part)
		w.attach(part)
		if !isNamedBody(part) {
			return ""
		}
	}
	if part.ContentType == "text/html" {
		return htmltext.From(w.decode(part, part.Content))
	}
	if parameters := parametersOf(part); strings.EqualFold(parameters["format"], "flowed") {
		return unflow(w.decode(part, part.Content), strings.EqualFold(parameters["delsp"], "yes"))
	}
	return w.decode(part, part.Content)
}

// isNamedBody reports whether a part that has a file's name stands where only the mail's text can.
func isNamedBody(part *enmime.Part) bool {
	return slices.Contains(bodyTypes, part.ContentType) && part.Disposition != "attachment" &&
		(part.Parent == nil || part.Parent.ContentType == "multipart/alternative" || part.Parent.ContentType == "multipart/related" && part.Parent.FirstChild == part)
}

func isMultipart(part *enmime.Part) bool {
	return strings.HasPrefix(part.ContentType, "multipart/") || part.FirstChild != nil
}

func parametersOf(part *enmime.Part) map[string]string {
	_, parameters := parseMediaType(part.Header.Get("Content-Type"))
	return parameters
}

func (w *walk) decode(part *enmime.Part, content []byte) string {
	charset := parametersOf(part)["charset"]
	if charset == "" && part.ContentType == "text/html" {
		charset = plaintext.NamedInHTML(content)
	}
	text, ok := decodeText(charset, content)
	if !ok {
		w.warn(fmt.Sprintf("Its charset, %.40q, could not be applied, so it was read as UTF-8.", charset))
	}
	return text
}

func (w *walk) noteDamage(part *enmime.Part) {
	what := "A part of it"
	if part.FileName != "" {
		what = fmt.Sprintf("The file %.100q", part.FileName)
	}
	for _, fault := range part.Errors {
		switch fault.Name {
		case enmime.ErrorMissingBoundary:
			w.warn("It ends too early, so some of it may be missing.")
		case enmime.ErrorMalformedChildPart, enmime.ErrorMalformedBase64:
			w.warn(what + " is damaged, so some of it may be missing or wrong.")
		case enmime.ErrorMalformedHeader: // The parser takes text for a header until it meets an empty line.
			w.warn(fmt.Sprintf("It has a malformed header, which may have swallowed some text: %.200s.", fault.Detail))
		case enmime.ErrorContentEncoding:
			w.warn(what + " has a transfer encoding that is not known, and is given as it came.")
		}
	}
	if len(bytes.TrimSpace(part.Epilogue)) > 0 {
		w.warn("Text after its last MIME part, which mail programs do not show, was left out.")
	}
}

// noteSealed warns of a file that holds the mail's real content in a form that cannot be read here.
func (w *walk) noteSealed(part *enmime.Part) {
	switch part.ContentType {
	case "application/pkcs7-mime", "application/x-pkcs7-mime", "application/pgp-encrypted":
		w.warn("It is encrypted, or wrapped in a signature, so its content cannot be read here. The owner can open it in their mail program.")
	case "application/ms-tnef", "application/vnd.ms-tnef":
		w.warn("Outlook packed its files or its text into winmail.dat, which cannot be read here.")
	}
}

func (w *walk) multipart(part *enmime.Part) string {
	if part.FirstChild == nil {
		w.warn("Its MIME parts cannot be told apart, so it may be incomplete or show their markup.")
		return w.decode(part, part.Content)
	}
	var texts []string
	for child := part.FirstChild; child != nil; child = child.NextSibling {
		if part.ContentType == "multipart/alternative" && (child.ContentType == "text/x-amp-html" || child.ContentType == "text/watch-html") {
			continue // These repeat the HTML for other devices.
		}
		text := w.part(child)
		switch {
		case strings.TrimSpace(text) == "":
		case part.ContentType == "multipart/alternative" && child.ContentType == "text/plain":
			texts = slices.Insert(texts, 0, text) // The richest should come last, but not every program knows that.
		default:
			texts = append(texts, text)
		}
	}
	if part.ContentType == "multipart/alternative" && len(texts) > 1 {
		return w.choose(texts[len(texts)-1], texts[:len(texts)-1])
	}
	return joinParts(texts...)
}

func joinParts(texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	var trimmed []string
	for _, text := range texts {
		if text = strings.Trim(text, "\n"); text != "" {
			trimmed = append(trimmed, text)
		}
	}
	return strings.Join(trimmed, "\n\n")
}

// mail shows an attached mail in place, unless it was sent as a file. A bounce shows the mail that it returns.
func (w *walk) mail(part *enmime.Part) string {
	name := w.attach(part)
	inner, ok := w.openMail(name, part.Content)
	if !ok || part.Disposition == "attachment" || !strings.HasPrefix(part.ContentType, "message/") {
		return ""
	}
	inner.Attachments = nil
	if len(inner.Calendars) > 0 {
		w.warn(fmt.Sprintf("The attached mail %q has an invitation. Read that attachment for it.", name))
		inner.Calendars = nil
	}
	return "[An attached mail begins]\n" + strings.TrimRight(inner.Transcript(time.UTC), "\n") + "\n[The attached mail ends]"
}

// unflow joins the lines that the sender's program broke only for sending (RFC 3676).
func unflow(text string, deleteSpace bool) string {
	var joined strings.Builder
	open := -1 // This is the depth of quotation of a line that goes on.
	for line := range strings.Lines(text) {
		content, ended := strings.CutSuffix(strings.TrimLeft(line, ">"), "\n")
		depth := len(line) - len(strings.TrimLeft(line, ">"))
		content = strings.TrimPrefix(content, " ")
		isSignature := content == "-- "
		if open >= 0 && (depth != open || isSignature) {
			joined.WriteByte('\n')
			open = -1
		}
		if open < 0 && depth > 0 {
			joined.WriteString(line[:depth] + " ")
		}
		open = -1
		if ended && strings.HasSuffix(content, " ") && !isSignature {
			if open = depth; deleteSpace {
				content = content[:len(content)-1]
			}
		} else if ended {
			content += "\n"
		}
		joined.WriteString(content)
	}
	return joined.String()
}
