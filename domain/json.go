package domain

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/gowebpki/jcs"
)

// Digest is a SHA-256 hash in lower-case hex.
type Digest string

// DigestOf hashes bytes.
func DigestOf(content []byte) Digest {
	sum := sha256.Sum256(content)
	return Digest(hex.EncodeToString(sum[:]))
}

// Canonical returns the RFC 8785 JSON of a value.
func Canonical[T any](value T) (json.RawMessage, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(plain)
}

// DigestOfJSON hashes the RFC 8785 JSON of a value.
func DigestOfJSON[T any](value T) (Digest, error) {
	canonical, err := Canonical(value)
	if err != nil {
		return "", err
	}
	return DigestOf(canonical), nil
}

// maxNesting is how deep a call's arguments may be nested.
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
