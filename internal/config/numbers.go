package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"

	"github.com/countersign/countersign/domain"
)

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
