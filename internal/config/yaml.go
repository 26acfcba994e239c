package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/countersign/countersign/internal/format/plaintext"
)

// decode reads YAML into a struct with yaml tags. Whatever the decoder would drop or round is an error.
func decode[T any](text string) (value T, err error) {
	// The parser counts a comment that ends in CRLF as two lines.
	text = plaintext.LF(text)
	if err = cmp.Or(checkOneDocument(text), checkKeys(text)); err == nil {
		err = yaml.UnmarshalWithOptions([]byte(text), &value, yaml.Strict())
	}
	if err != nil {
		return value, explain(text, err)
	}
	return value, checkWholeNumbers[T](text)
}

// DecodeAsJSON reads YAML or JSON into one of the API's types. An unknown key is an error.
func DecodeAsJSON[T any](text string, value *T) (err error) {
	text = plaintext.LF(text)
	content := []byte(text)
	if !json.Valid(content) {
		content, err = yaml.YAMLToJSON(content)
		if err := cmp.Or(checkOneDocument(text), err); err != nil {
			return explain(text, err)
		}
	}
	if trimmed := strings.TrimSpace(string(content)); trimmed == "" || trimmed == "null" {
		return errors.New("it is empty")
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return explain(text, err)
	}
	return nil
}

// checkOneDocument refuses a second document, whose rules the decoder would drop without a word.
func checkOneDocument(text string) error {
	documents := 0
	for _, word := range lexer.Tokenize(text) {
		switch {
		case word.Type == token.CommentType:
		case word.Type == token.DocumentHeaderType || word.Type == token.DocumentEndType:
			documents++
		case documents > 1:
			return fmt.Errorf("line %d: the file holds more than one YAML document; remove the --- between them", word.Position.Line)
		default:
			documents = 1
		}
	}
	return nil
}
