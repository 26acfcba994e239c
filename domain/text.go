package domain

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what callers send, in bytes.
const (
	// MaxLineBytes is the size of a title, a subject, or an address with its name. Each must be on one line.
	MaxLineBytes = 2000
	// MaxTextBytes is the size of instructions, a mail's body, an answer or a reason. None may hold NUL.
	MaxTextBytes = 1 << 20
	// MaxArgumentsBytes is the size of a call's arguments.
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

// CheckOneOf refuses a word that is not among those allowed.
func CheckOneOf[Word ~string](field string, word Word, allowed ...Word) error {
	if !slices.Contains(allowed, word) {
		return Invalidf(field, "must be one of %v", allowed)
	}
	return nil
}

// TooLarge reports input past a limit of size.
func TooLarge(field string, size, limit int) *Error {
	err := Invalidf(field, "is %d bytes; the limit is %d", size, limit)
	err.Code = CodeTooLarge
	return err
}

// CleanText replaces what a database would refuse in text that nobody can be asked to correct.
func CleanText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Excerpt cuts text to at most limit characters, marking the cut.
func Excerpt(text string, limit int) string {
	if head, rest := CutCharacters(text, limit); rest != "" {
		return head + "…"
	}
	return text
}

// CutCharacters splits text after a number of characters.
func CutCharacters(text string, count int) (head, rest string) {
	for offset := range text {
		if count--; count < 0 {
			return text[:offset], text[offset:]
		}
	}
	return text, ""
}

// TrimText removes the space around a text, and the carriage returns that a browser's form adds.
func TrimText(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }
