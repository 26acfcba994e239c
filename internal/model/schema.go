package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// Past either bound a copy goes no deeper, so that references cannot make it grow without end.
	maxSchemaDepth = 8
	maxSchemaBytes = 64 << 10
)

// describedKeywords are the keywords that some servers refuse, or cannot make a grammar for. They are moved into the description.
var describedKeywords = []string{"default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxLength", "minItems", "maxItems"}

type schema = map[string]any

// PlainSchema returns a copy of a tool's JSON Schema in the few keywords that every provider takes: type, description,
// properties, required, items, an enum of strings and, below the root, anyOf. It has no references, and its root is an
// object. The copy only guides the model. Each call is still checked against the real schema.
func PlainSchema(source json.RawMessage) (json.RawMessage, error) {
	var root any
	if err := json.Unmarshal(source, &root); err != nil {
		return nil, err
	}
	copier := &schemaCopier{root: root}
	plain := copier.copy(root, 0)
	object := schema{"type": "object", "properties": schema{}}
	merge(object, plain)
	if choices, _ := plain["anyOf"].([]schema); len(choices) > 0 {
		merge(object, union(choices))
	}
	maps.DeleteFunc(object, func(keyword string, _ any) bool { return keyword == "anyOf" || keyword == "enum" || keyword == "items" })
	return json.Marshal(object)
}

type schemaCopier struct {
	root  any
	bytes int
	// open are the references that the copy is inside of.
	open []string
}

func (c *schemaCopier) copy(value any, depth int) schema {
	source, _ := value.(schema)
	plain := ownKeywords(source)
	if c.bytes += 16 + len(asJSON(plain)); depth < maxSchemaDepth && c.bytes <= maxSchemaBytes {
		c.copyParts(plain, source, depth+1)
	}
	if plain["type"] == "array" && plain["items"] == nil {
		plain["items"] = schema{} // OpenAI refuses an array without it.
	}
	return plain
}

// ownKeywords copies the keywords that hold no other schema.
func ownKeywords(source schema) schema {
	plain := schema{}
	var notes []string
	if kinds := typesOf(source); len(kinds) == 1 {
		plain["type"] = kinds[0]
	} else if len(kinds) > 1 {
		notes = append(notes, "type: "+strings.Join(kinds, " or "))
	}
	values, _ := source["enum"].([]any)
	if only, fixed := source["const"]; fixed {
		values = []any{only}
	}
	values = slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
	if words := stringsOf(values); len(words) > 0 && len(words) == len(values) {
		plain["type"], plain["enum"] = "string", words
	} else if len(values) > 0 {
		notes = append(notes, "one of: "+asJSON(values))
	}
	for _, keyword := range describedKeywords {
		if value := source[keyword]; value != nil {
			notes = append(notes, keyword+": "+asJSON(value))
		}
	}
	description, _ := source["description"].(string)
	if len(notes) > 0 {
		description = strings.TrimSpace(fmt.Sprintf("%s (%s)", description, strings.Join(notes, ", ")))
	}
	if description != "" {
		plain["description"] = description
	}
	return plain
}

// typesOf leaves out null, for which a model can leave the argument out.
func typesOf(source schema) []string {
	switch kind := source["type"].(type) {
	case string:
		return slices.DeleteFunc([]string{kind}, isNull)
	case []any:
		return slices.DeleteFunc(stringsOf(kind), isNull)
	}
	if source["properties"] != nil {
		return []string{"object"}
	}
	return nil
}

func isNull(kind string) bool { return kind == "null" }

func (c *schemaCopier) copyParts(plain, source schema, depth int) {
	if properties, _ := source["properties"].(schema); len(properties) > 0 {
		copies := schema{}
		for _, name := range slices.Sorted(maps.Keys(properties)) { // In order, so that a bound always cuts at the same place.
			if properties[name] != false {
				copies[name] = c.copy(properties[name], depth)
			}
		}
		plain["properties"] = copies
	}
	if items, single := source["items"].(schema); single {
		plain["items"] = c.copy(items, depth)
	}
	// A reference and a choice add no level to the arguments, so they use up none. The count of bytes bounds them.
	if reference, _ := source["$ref"].(string); reference != "" && !slices.Contains(c.open, reference) {
		c.open = append(c.open, reference)
		merge(plain, c.copy(c.resolve(reference), depth-1))
		c.open = c.open[:len(c.open)-1]
	} else if reference != "" {
		target, _ := c.resolve(reference).(schema)
		merge(plain, ownKeywords(target))
	}
	all, _ := source["allOf"].([]any)
	for _, part := range all {
		merge(plain, c.copy(part, depth-1))
	}
	c.copyChoices(plain, source, depth-1)
	required, _ := source["required"].([]any)
	merge(plain, schema{"required": stringsOf(required)})
}

func (c *schemaCopier) copyChoices(plain, source schema, depth int) {
	some, _ := source["anyOf"].([]any)
	one, _ := source["oneOf"].([]any)
	var choices []schema
	for _, choice := range slices.Concat(some, one) {
		if given, _ := choice.(schema); given["type"] != "null" {
			choices = append(choices, c.copy(choice, depth))
		}
	}
	switch {
	case len(choices) == 1:
		merge(plain, choices[0])
	case len(choices) > 1 && plain["type"] == "object":
		merge(plain, union(choices))
	case len(choices) > 1 && plain["type"] == nil:
		plain["anyOf"] = choices
	}
}

// resolve follows a JSON Pointer into the schema. Any other reference gives nil, which allows everything.
func (c *schemaCopier) resolve(reference string) any {
	pointer, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return nil
	}
	at := c.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := at.([]any)
		object, _ := at.(schema)
		at = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		}
	}
	return at
}

// merge adds what a plain schema lacks from another that applies to the same value.
func merge(plain, other schema) {
	for keyword, value := range other {
		if plain[keyword] == nil && keyword != "properties" && keyword != "required" {
			plain[keyword] = value
		}
	}
	properties := schema{}
	for _, from := range []schema{other, plain} {
		given, _ := from["properties"].(schema)
		maps.Copy(properties, given)
	}
	if len(properties) > 0 {
		plain["properties"] = properties
	}
	required := slices.Concat(requiredOf(plain), requiredOf(other))
	slices.Sort(required)
	// Gemini refuses a required name that is not among the properties.
	if required = slices.DeleteFunc(slices.Compact(required), func(name string) bool { return properties[name] == nil }); len(required) > 0 {
		plain["required"] = required
	}
}

// union is one object that has the properties of all the choices, and requires those that they all do.
func union(choices []schema) schema {
	properties, required := schema{}, slices.Clone(requiredOf(choices[0]))
	for _, choice := range choices {
		if nested, _ := choice["anyOf"].([]schema); len(nested) > 0 {
			choice = union(nested)
		}
		given, _ := choice["properties"].(schema)
		for name, property := range given {
			properties[name] = either(properties[name], property)
		}
		required = slices.DeleteFunc(required, func(name string) bool { return !slices.Contains(requiredOf(choice), name) })
	}
	return schema{"properties": properties, "required": required}
}

// either allows what one of two plain schemas does. The first may be nil.
func either(first, second any) any {
	a, _ := first.(schema)
	b, _ := second.(schema)
	wordsOfA, _ := a["enum"].([]string)
	wordsOfB, _ := b["enum"].([]string)
	switch {
	case first == nil:
		return b
	case wordsOfA != nil && wordsOfB != nil:
		words := slices.Concat(wordsOfA, wordsOfB)
		slices.Sort(words)
		return schema{"type": "string", "enum": slices.Compact(words)}
	case a["type"] == b["type"] && a["type"] != "object" && a["type"] != nil && wordsOfA == nil, asJSON(a) == asJSON(b):
		return a
	}
	choices, _ := a["anyOf"].([]schema)
	if choices == nil {
		choices = []schema{a}
	}
	return schema{"anyOf": slices.Concat(choices, []schema{b})}
}

func requiredOf(plain schema) []string {
	names, _ := plain["required"].([]string)
	return names
}

func stringsOf(values []any) (words []string) {
	for _, value := range values {
		if word, is := value.(string); is {
			words = append(words, word)
		}
	}
	return words
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}
