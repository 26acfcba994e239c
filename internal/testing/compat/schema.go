package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// object is a JSON object. What is absent reads as empty.
type object map[string]any

func (o object) at(key string) object {
	member, _ := o[key].(map[string]any)
	return member
}

// list reads a lone value as a list of one, as JSON Schema does for a type.
func (o object) list(key string) []any {
	if list, is := o[key].([]any); is || o[key] == nil {
		return list
	}
	return []any{o[key]}
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

// direction says who writes a value. A server may come to accept more, and to promise more.
type direction string

const (
	request direction = "request"
	reply   direction = "reply"
)

// comparison collects the breaks between two documents.
type comparison struct {
	frozen, today object
	followed      map[string]bool
	breaks        []string
}

func compare(frozen, today []byte, walk func(*comparison)) ([]string, error) {
	c := &comparison{followed: map[string]bool{}}
	if err := json.Unmarshal(frozen, &c.frozen); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(today, &c.today); err != nil {
		return nil, err
	}
	walk(c)
	return c.breaks, nil
}

func (c *comparison) broke(place, format string, args ...any) {
	c.breaks = append(c.breaks, place+": "+fmt.Sprintf(format, args...))
}

// members visits what both objects hold, and reports what only the frozen one does.
func (c *comparison) members(place string, was, is object, visit func(place string, was, is object)) {
	for _, name := range was.keys() {
		if within := strings.TrimSpace(place + " " + name); is[name] == nil {
			c.broke(within, "is gone")
		} else {
			visit(within, was.at(name), is.at(name))
		}
	}
}

func resolve(document, schema object) object {
	path, refers := schema["$ref"].(string)
	if !refers {
		return schema
	}
	for _, key := range strings.Split(path, "/")[1:] {
		document = document.at(key)
	}
	return document
}

func (c *comparison) schema(place string, way direction, was, is object) {
	if was["$ref"] != nil {
		pair := fmt.Sprint(way, was["$ref"], is["$ref"])
		if c.followed[pair] {
			return
		}
		c.followed[pair] = true
	}
	was, is = resolve(c.frozen, was), resolve(c.today, is)
	both := object{}
	maps.Copy(both, was)
	maps.Copy(both, is)
	for _, keyword := range both.keys() {
		switch {
		case keyword == "properties":
			c.members(place, was.at(keyword), is.at(keyword), func(place string, was, is object) { c.schema(place, way, was, is) })
		case was.at(keyword) != nil && is.at(keyword) != nil && (keyword == "items" || keyword == "additionalProperties"):
			c.schema(place+"[]", way, was.at(keyword), is.at(keyword))
		case !reflect.DeepEqual(was[keyword], is[keyword]) && !harmless(keyword, way, was, is):
			c.broke(place, "%s was %v, and is %v", keyword, was[keyword], is[keyword])
		}
	}
}

// harmless judges a keyword that has changed. One that it does not know counts as a break.
func harmless(keyword string, way direction, was, is object) bool {
	// Whatever the writer's schema allows, the reader's must.
	writer, reader := was, is
	if way == reply {
		writer, reader = is, was
	}
	written, bounded := writer[keyword].(float64)
	read, _ := reader[keyword].(float64)
	switch keyword {
	case "description", "title", "examples", "deprecated":
		return true
	case "type":
		return reader[keyword] == nil || writer[keyword] != nil && within(writer.list(keyword), reader.list(keyword))
	case "required":
		return within(reader.list(keyword), writer.list(keyword))
	case "enum": // A reply may gain values, so a program must expect ones that it does not know.
		return is[keyword] == nil || was[keyword] == nil && way == reply || was[keyword] != nil && within(was.list(keyword), is.list(keyword))
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return way == reply || reader[keyword] == nil || bounded && written <= read
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return way == reply || reader[keyword] == nil || bounded && written >= read
	case "additionalProperties":
		return reader[keyword] == nil || reader[keyword] == true || way == reply && was[keyword] == false
	case "pattern", "uniqueItems":
		return reader[keyword] == nil
	default:
		return false
	}
}

func within(some, all []any) bool {
	return !slices.ContainsFunc(some, func(value any) bool {
		return !slices.ContainsFunc(all, func(other any) bool { return reflect.DeepEqual(value, other) })
	})
}
