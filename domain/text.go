package domain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what callers send, in bytes.
const (
	MaxLineBytes      = 2000
	MaxTextBytes      = 1 << 20
	MaxArgumentsBytes = 4 << 20
)

// CheckText refuses text that is too long or that no database can hold.
func CheckText(field, text string) error {
	if len(text) > MaxTextBytes {
		return TooLarge(field, len(text), MaxTextBytes)
	}
	if strings.ContainsRune(text, 0) {
		return Invalidf(field, "must not contain a NUL character")
	}
	if !utf8.ValidString(text) {
		return Invalidf(field, "must be UTF-8 text")
	}
	return nil
}

// CheckLine refuses what cannot stand on one line, such as a title or a mail header.
func CheckLine(field, line string) error {
	if len(line) > MaxLineBytes {
		return Invalidf(field, "is %d bytes long; the limit is %d", len(line), MaxLineBytes)
	}
	if err := CheckText(field, line); err != nil {
		return err
	}
	if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return Invalidf(field, "must not contain a line break or another control character")
	}
	return nil
}

// Require refuses blank text, and then applies check.
func Require(field, text string, check func(field, text string) error) error {
	if strings.TrimSpace(text) == "" {
		return Invalidf(field, "must not be empty")
	}
	return check(field, text)
}

// TooLarge reports input past a limit of size.
func TooLarge(field string, size, limit int) *Error {
	err := Invalidf(field, "is %d bytes; the limit is %d", size, limit)
	err.Code = CodeTooLarge
	return err
}

// Storable replaces what a database would refuse in text that nobody can be asked to correct.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Excerpt cuts text to at most limit characters, marking the cut.
func Excerpt(text string, limit int) string {
	if head, rest := cutCharacters(text, limit); rest != "" {
		return head + "…"
	}
	return text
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
		return TextPage{}, Invalidf("arguments.offset", "must be from 0 to %d, the length of the text", length)
	}
	_, rest := cutCharacters(text, offset)
	page, more := cutCharacters(rest, TextPageLength)
	if more == "" {
		return TextPage{Text: page}, nil
	}
	return TextPage{Text: page, NextOffset: offset + TextPageLength}, nil
}

func cutCharacters(text string, count int) (head, rest string) {
	for offset := range text {
		if count--; count < 0 {
			return text[:offset], text[offset:]
		}
	}
	return text, ""
}
