package domain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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

const maxNesting = 32

// CanonicalArguments checks a tool's arguments and returns them as RFC 8785 JSON.
// From here on everything reads that form, so no two readers can disagree about a repeated key.
func CanonicalArguments(raw json.RawMessage) (json.RawMessage, error) {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	if len(raw) > MaxArgumentsBytes {
		return nil, TooLarge("arguments", len(raw), MaxArgumentsBytes)
	}
	if raw[0] != '{' {
		return nil, Invalidf("arguments", "must be a JSON object")
	}
	if err := EachString(raw, CheckText); err != nil {
		return nil, err
	}
	canonical, err := Canonical(raw)
	if err != nil {
		return nil, Invalidf("arguments", "are not well-formed JSON: %v", err)
	}
	return canonical, nil
}

// EachString visits the strings in JSON arguments in a fixed order, until visit fails.
func EachString(arguments json.RawMessage, visit func(field, text string) error) error {
	var root any
	if err := json.Unmarshal(arguments, &root); err != nil {
		return Invalidf("arguments", "are not well-formed JSON: %v", err)
	}
	return walkStrings("arguments", root, 0, visit)
}

func walkStrings(field string, value any, depth int, visit func(field, text string) error) error {
	if depth > maxNesting {
		return Invalidf("arguments", "are nested more than %d deep", maxNesting)
	}
	switch value := value.(type) {
	case string:
		return visit(field, value)
	case []any:
		for i, item := range value {
			if err := walkStrings(fmt.Sprintf("%s[%d]", field, i), item, depth+1, visit); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := walkStrings(field+"."+Excerpt(key, 60), value[key], depth+1, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
