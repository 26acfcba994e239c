package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/countersign/countersign/internal/format/plaintext"
)

const wholeNumber = "a whole number in digits alone, such as 2000"

var (
	// noBreakSpace finds one where YAML needs a plain space: in the indent, or after a dash or a key.
	noBreakSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{a0}`)
	// embedded finds the names of Go structs in the path that encoding/json gives.
	embedded = regexp.MustCompile(`\b[A-Z]\w*\.`)
)

// fixes go with a part of the parser's message.
var fixes = []struct{ message, fix string }{
	{"could not find alias", "put a value that starts with * in quotes"},
	{"'`' is a reserved character", "remove any ``` lines, and put a value that starts with ` in quotes"},
	{"found character '\t'", "indent with spaces, not tabs"},
}

// explain words a decoder's error for whoever wrote the file. It repeats no value, which could be a pasted secret.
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
