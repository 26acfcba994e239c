package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// decode reads YAML into a struct with yaml tags. Whatever the decoder would drop or round is an error.
func decode[T any](text string) (value T, err error) {
	// The parser counts a comment that ends in CRLF as two lines.
	text = plaintext.LF(text)
	if err = domain.FirstError(checkOneDocument(text), checkKeys(text), checkNoTag(text)); err == nil {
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
		if err := domain.FirstError(checkOneDocument(text), checkNoTag(text), err); err != nil {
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

// checkNoTag refuses a value that starts with !. The decoder takes its first word for a tag and drops it, or panics where it wants a list.
func checkNoTag(text string) error {
	for _, word := range lexer.Tokenize(text) {
		if word.Type == token.TagType {
			return fmt.Errorf("line %d: put a value that starts with ! in quotes", word.Position.Line)
		}
	}
	return nil
}

// checkKeys refuses a key that is not plain text. At one such as 2026 or true, the decoder drops the whole section without a word.
func checkKeys(text string) error {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return err
	}
	var search keySearch
	for _, document := range file.Docs {
		ast.Walk(&search, document)
	}
	if key := search.first; key != nil {
		return fmt.Errorf("line %d: the key %q is not text to YAML; remove it, or put it in quotes", key.GetToken().Position.Line, domain.Excerpt(key.String(), 60))
	}
	return nil
}

// keySearch finds the first key that is not text. It is used in place of ast.Filter, which panics at an empty document.
type keySearch struct{ first ast.MapKeyNode }

func (s *keySearch) Visit(node ast.Node) ast.Visitor {
	if pair, is := node.(*ast.MappingValueNode); is && s.first == nil && pair.Key.Type() != ast.StringType && !pair.Key.IsMergeKey() {
		s.first = pair.Key
	}
	return s
}

// checkWholeNumbers refuses 500.000 or 2.5 for a count. The decoder reads them as 500 and 2.
func checkWholeNumbers[T any](text string) error {
	check := func(source []byte) error {
		var number Literal
		if err := yaml.Unmarshal(source, &number); err != nil || !strings.Contains(string(number), ".") {
			return err
		}
		// The decoder does not say where it is.
		var lines []string
		for _, word := range lexer.Tokenize(text) {
			if word.Value == string(number) {
				lines = append(lines, strconv.Itoa(word.Position.Line))
			}
		}
		return fmt.Errorf("line %s: %q must be %s", strings.Join(lines, " or "), domain.Excerpt(string(number), 60), wholeNumber)
	}
	return yaml.UnmarshalWithOptions([]byte(text), new(T),
		yaml.CustomUnmarshaler(func(_ *int, source []byte) error { return check(source) }),
		yaml.CustomUnmarshaler(func(_ *int64, source []byte) error { return check(source) }))
}

const wholeNumber = "a whole number in digits alone, such as 2000"

var (
	// noBreakSpace finds one where YAML needs a plain space: in the indent, or after a dash or a key.
	noBreakSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{a0}`)
	// embedded finds the names of Go structs in the path that encoding/json gives.
	embedded = regexp.MustCompile(`\b[A-Z]\w*\.`)
)

// fixes adds advice to any message of the parser that contains the given text.
var fixes = []struct{ message, fix string }{
	{"could not find alias", "put a value that starts with * in quotes"},
	{"'`' is a reserved character", "remove any ``` lines, and put a value that starts with ` in quotes"},
	{"found character '\t'", "indent with spaces, not tabs"},
}

// explain rewrites a decoder's error for whoever wrote the file. It repeats no value, which could be a pasted secret.
func explain(text string, err error) error {
	if at := noBreakSpace.FindStringIndex(text); at != nil {
		return fmt.Errorf("line %d: it has a no-break space, as text copied from a web page does; type a plain space there", plaintext.LineAfter(text[:at[0]]))
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return fmt.Errorf("%s must be %s", cmp.Or(embedded.ReplaceAllString(wrong.Field, ""), "it"), expected(wrong.Type))
	}
	if wrong, is := errors.AsType[*yaml.TypeError](err); is {
		return fmt.Errorf("line %d: the value must be %s", wrong.Token.Position.Line, expected(wrong.DstType))
	}
	located, is := errors.AsType[yaml.Error](err)
	if !is {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	message := located.GetMessage()
	for _, known := range fixes {
		if strings.Contains(message, known.message) {
			message += "; " + known.fix
		}
	}
	return fmt.Errorf("line %d: %s", located.GetToken().Position.Line, message)
}

func expected(kind reflect.Type) string {
	switch kind.Kind() {
	case reflect.Int, reflect.Int64:
		return wholeNumber + ", without quotes"
	case reflect.Float64:
		return "a number such as 1250.5, without quotes, commas or a currency"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text; put it in quotes"
	case reflect.Slice:
		return "a list, such as [a, b]"
	default:
		return "keys with values, such as {name: value}"
	}
}
