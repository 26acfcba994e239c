package script

import (
	"encoding/json"
	"fmt"
	"math"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/countersign/countersign/domain"
)

const (
	maxNesting = 32
	// maxExactInt is the largest whole number that canonical JSON does not round.
	maxExactInt = 1 << 53
)

// encodeArguments refuses what JSON would change: a tool must get exactly what the script said.
func encodeArguments(arguments *starlark.Dict) (json.RawMessage, error) {
	encoded, err := (&encoder{exact: true, limit: domain.MaxArgumentsBytes}).encode("arguments", arguments)
	if err != nil {
		return nil, err
	}
	return domain.CanonicalArguments(encoded)
}

// encodeResult writes as text what JSON cannot hold, because by now the script's calls have been made.
func encodeResult(result starlark.Value) (json.RawMessage, error) {
	return (&encoder{limit: maxResultBytes}).encode(resultGlobal, result)
}

type encoder struct {
	exact bool
	limit int
	// size is never more than that of the JSON so far. It stops a huge value early.
	size int
}

func (e *encoder) encode(name string, value starlark.Value) (json.RawMessage, error) {
	plain, err := e.plain(name, value, 0)
	if err != nil {
		return nil, err
	}
	encoded, err := domain.Canonical(plain)
	if len(encoded) > e.limit {
		return nil, domain.TooLarge(name, len(encoded), e.limit)
	}
	return encoded, err
}

// plain returns a value as encoding/json takes it.
func (e *encoder) plain(path string, value starlark.Value, depth int) (any, error) {
	text, _ := value.(starlark.String)
	if e.size += 1 + len(text); e.size > e.limit {
		return nil, fmt.Errorf("%s: passes the limit of %d bytes in all", path, e.limit)
	}
	if depth > maxNesting {
		return nil, fmt.Errorf("%s: is nested more than %d deep, or holds itself", path, maxNesting)
	}
	switch value := value.(type) {
	case starlark.NoneType:
		return json.RawMessage("null"), nil
	case starlark.Bool:
		return bool(value), nil
	case starlark.String:
		if !e.exact {
			return domain.CleanText(string(value)), nil
		}
		if !utf8.ValidString(string(value)) {
			return nil, fmt.Errorf("%s: has half of a character; an index counts bytes, so cut list(text.codepoints()) instead", path)
		}
		return string(value), nil
	case starlark.Int:
		if number, fits := value.Int64(); fits && -maxExactInt <= number && number <= maxExactInt {
			return number, nil
		}
	case starlark.Float:
		if number := float64(value); !math.IsNaN(number) && !math.IsInf(number, 0) {
			return number, nil
		}
	case *starlark.Dict:
		return e.object(path, value, depth)
	case starlark.Iterable:
		return e.array(path, value, depth)
	}
	if e.exact {
		return nil, fmt.Errorf("%s: JSON cannot hold the %s %s", path, value.Type(), domain.Excerpt(value.String(), 60))
	}
	return value.String(), nil
}

func (e *encoder) object(path string, dict *starlark.Dict, depth int) (map[string]any, error) {
	object := map[string]any{}
	for key, item := range dict.Entries() {
		name, isText := starlark.AsString(key)
		if e.exact && (!isText || !utf8.ValidString(name)) {
			return nil, fmt.Errorf("%s: the key %s is not text", path, key)
		}
		if !isText {
			name = key.String()
		}
		if !e.exact {
			name = domain.CleanText(name)
		}
		if _, taken := object[name]; taken {
			return nil, fmt.Errorf("%s: has two keys that read %q", path, name)
		}
		e.size += len(name)
		var err error
		if object[name], err = e.plain(path+"."+domain.Excerpt(name, 60), item, depth+1); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (e *encoder) array(path string, items starlark.Iterable, depth int) ([]any, error) {
	array := []any{}
	for item := range starlark.Elements(items) {
		plain, err := e.plain(fmt.Sprintf("%s[%d]", path, len(array)), item, depth+1)
		if err != nil {
			return nil, err
		}
		array = append(array, plain)
	}
	return array, nil
}
