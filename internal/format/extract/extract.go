// Package extract turns a document, a received attachment or a web page into text for a driver to read. It chooses a
// reader by the file's name and media type, and refuses what it cannot read with advice on how to convert it.
package extract

import (
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/format/htmltext"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// Text returns what a file says, as UTF-8 without NUL. It reads plain text of any sort, HTML, PDF and .eml.
// Any other file, and one that cannot be read, is CodeRefused with the cause and what to do about it.
func Text(name, mediaType string, content []byte) (string, error) {
	text, err := readerFor(name, mediaType)(mediaType, content)
	if err != nil {
		return "", domain.Errorf(domain.CodeRefused, "%s cannot be read: %v. As a document, it can still be attached to a mail",
			domain.CleanText(name), err)
	}
	return domain.CleanText(strings.ReplaceAll(text, "\x00", "")), nil
}

// Content is Text for a file with no name. Its error is only the cause, which is safe to show.
func Content(mediaType string, content []byte) (string, error) {
	return readerFor("", mediaType)(mediaType, content)
}

const cachedTexts = 8

// File is all that decides a file's text.
type File struct {
	Name      string
	MediaType string
	SHA256    domain.Digest
}

// Cache keeps the text of the files read last, so that paging through one loads and extracts it once.
// It is safe for concurrent use.
type Cache struct {
	texts *lru.Cache[File, string]
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	// New fails only for a size below one.
	texts, _ := lru.New[File, string](cachedTexts)
	return &Cache{texts}
}

// Page returns the page of a file's text that starts at offset, and calls load only if the text is not kept.
// The caller must already have checked that the file is the reader's to see.
func (c *Cache) Page(file File, offset int, load func() ([]byte, error)) (TextPage, error) {
	text, known := c.texts.Get(file)
	if !known {
		content, err := load()
		if err != nil {
			return TextPage{}, err
		}
		if text, err = Text(file.Name, file.MediaType, content); err != nil {
			return TextPage{}, err
		}
		c.texts.Add(file, text)
	}
	return PageOf(text, offset)
}

// Clear forgets every text.
func (c *Cache) Clear() { c.texts.Purge() }

// reader returns a file's text, or an error that is safe to show.
type reader func(mediaType string, content []byte) (string, error)

// kinds is searched in order. Extensions and the beginnings of media types are separated by spaces.
var kinds = []struct {
	extensions, mediaTypes string
	read                   reader
}{
	{".pdf", "application/pdf application/x-pdf", readPDF},
	{".html .htm .xhtml", "text/html application/xhtml+xml", readHTML},
	{".eml", "message/rfc822", readMail},
	{
		".doc .docx .docm .dotx .odt .rtf .pages",
		"application/msword application/rtf text/rtf application/vnd.openxmlformats-officedocument.wordprocessingml application/vnd.oasis.opendocument.text",
		refuse("it is a word processor's file; save it as PDF or text"),
	},
	{
		".xls .xlsx .xlsm .xlsb .ods .numbers",
		"application/vnd.ms-excel application/vnd.openxmlformats-officedocument.spreadsheetml application/vnd.oasis.opendocument.spreadsheet",
		refuse("it is a spreadsheet; save each sheet as CSV"),
	},
	{
		".ppt .pptx .pps .ppsx .odp",
		"application/vnd.ms-powerpoint application/vnd.openxmlformats-officedocument.presentationml application/vnd.oasis.opendocument.presentation",
		refuse("it holds slides; save them as PDF"),
	},
	{
		".zip .7z .rar .tar .gz .tgz .bz2 .xz",
		"application/zip application/x-zip application/gzip application/x-gzip application/x-tar application/x-7z application/x-rar application/vnd.rar",
		refuse("it is an archive; unpack it and add the files inside"),
	},
	{".msg", "application/vnd.ms-outlook", refuse("it is an Outlook message; save it as .eml or PDF")},
	{".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp", "image/", refuse("it is a picture; save any words in it as text")},
	{".mp3 .m4a .wav .mp4 .mov", "audio/ video/", refuse("it is a recording; save a transcript as text")},
	{".csv .tsv", "text/csv text/tab-separated-values", readCSV},
	{".txt .text .md .markdown .json .jsonl .xml .yaml .yml .toml .log .ics .vcf", "text/ application/json application/xml", readPlain},
}

// readerFor trusts the extension first: mail programs label nearly anything application/octet-stream,
// and Windows labels CSV as Excel.
func readerFor(name, mediaType string) reader {
	extension := strings.ToLower(path.Ext(strings.TrimSpace(name)))
	for _, kind := range kinds {
		if slices.Contains(strings.Fields(kind.extensions), extension) {
			return kind.read
		}
	}
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	for _, kind := range kinds {
		for prefix := range strings.FieldsSeq(kind.mediaTypes) {
			if strings.HasPrefix(mediaType, prefix) {
				return kind.read
			}
		}
	}
	return readUnknown
}

func refuse(advice string) reader {
	return func(string, []byte) (string, error) { return "", errors.New(advice) }
}

// readUnknown lets through the many sorts of plain text that no list could name.
func readUnknown(mediaType string, content []byte) (string, error) {
	text, err := readPlain(mediaType, content)
	if err != nil {
		return "", errors.New("it is not UTF-8 text; save it as UTF-8 text, Markdown, CSV, HTML, PDF or .eml")
	}
	return text, nil
}

func readPlain(mediaType string, content []byte) (string, error) {
	_, parameters, _ := mime.ParseMediaType(mediaType)
	label := parameters["charset"]
	stated, name := charset.Lookup(label)
	// The decoders for utf-8 and us-ascii would garble other text where it should be refused.
	if stated == nil || name == "utf-8" || strings.EqualFold(label, "us-ascii") {
		stated = encoding.Nop
	}
	text, err := plaintext.DecodeAs(stated, content)
	return plaintext.LF(text), err
}

// readCSV names the choice in Excel, whose plain CSV is in an encoding that the file does not state.
func readCSV(mediaType string, content []byte) (string, error) {
	text, err := readPlain(mediaType, content)
	if err != nil {
		return "", fmt.Errorf("%w (in Excel, as CSV UTF-8)", err)
	}
	return text, nil
}

func readHTML(mediaType string, content []byte) (string, error) {
	source, err := readPlain(mediaType, content)
	return htmltext.From(source), err
}

func readMail(_ string, content []byte) (string, error) {
	message, err := email.Parse(content)
	if err != nil {
		return "", fmt.Errorf("%w; save it again as .eml, or as text", err)
	}
	var text strings.Builder
	header := func(name string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			fmt.Fprintf(&text, "%s: %s\n", name, value)
		}
	}
	header("From", message.From)
	header("To", message.To...)
	header("Cc", message.Cc...)
	header("Reply-To", message.ReplyTo...)
	if !message.Date.IsZero() {
		header("Date", message.Date.Format(time.RFC3339))
	}
	header("Subject", message.Subject)
	for _, file := range message.Attachments {
		header("Attachment", file.Name)
	}
	return text.String() + "\n" + message.Text, nil
}

// TextPageLength is how many characters of a long text one read returns.
const TextPageLength = 20_000

// TextPage is a part of a long text. Offsets count characters.
type TextPage struct {
	Text       string `json:"text"`
	NextOffset int    `json:"next_offset,omitempty"`
}

// PageOf returns the page of text that starts at offset.
func PageOf(text string, offset int) (TextPage, error) {
	if length := utf8.RuneCountInString(text); offset < 0 || offset > length {
		return TextPage{}, domain.Invalidf("arguments.offset", "must be from 0 to %d, the length of the text", length)
	}
	_, rest := domain.CutCharacters(text, offset)
	page, more := domain.CutCharacters(rest, TextPageLength)
	if more == "" {
		return TextPage{Text: page}, nil
	}
	return TextPage{Text: page, NextOffset: offset + TextPageLength}, nil
}
