// Package plaintext turns the bytes of a user's file into text. It never guesses an encoding.
package plaintext

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 with a byte order mark. Its error names the line and is safe to show.
func Decode(content []byte) (string, error) { return DecodeAs(encoding.Nop, content) }

// DecodeAs is Decode for a file whose encoding was stated with it. A byte order mark outranks that.
func DecodeAs(stated encoding.Encoding, content []byte) (string, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(stated.NewDecoder()), encoding.UTF8Validator), content)
	if err != nil {
		return "", fmt.Errorf("line %d is not UTF-8 text; save it as UTF-8", LineAfter(string(text)))
	}
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return "", fmt.Errorf("line %d holds a NUL byte, as binary files and UTF-16 without a byte order mark do; save it as UTF-8", LineAfter(string(before)))
	}
	return string(text), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// LF returns text with every line end as \n.
func LF(text string) string { return lineEnds.Replace(text) }

// LineAfter returns the number of the line on which a text goes on after this start.
func LineAfter(start string) int { return strings.Count(LF(start), "\n") + 1 }
