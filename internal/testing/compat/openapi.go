package compat

import (
	"fmt"
	"reflect"
	"strings"
)

// APIBreaks compares OpenAPI documents.
func APIBreaks(frozen, today []byte) ([]string, error) {
	return compare(frozen, today, func(c *comparison) {
		c.same("the API", "security", c.frozen, c.today)
		c.members("", c.frozen.at("paths"), c.today.at("paths"), func(path string, was, is object) { c.members(path, was, is, c.operation) })
	})
}

func (c *comparison) same(place, key string, was, is object) {
	if !reflect.DeepEqual(was[key], is[key]) {
		c.broke(place, "%s was %v, and is %v", key, was[key], is[key])
	}
}

func (c *comparison) operation(place string, was, is object) {
	// A generated client names its methods by operationId.
	c.same(place, "operationId", was, is)
	c.same(place, "security", was, is)
	wasInputs, isInputs := inputs(was), inputs(is)
	for _, name := range isInputs.keys() {
		if isInputs.at(name)["required"] == true && wasInputs.at(name)["required"] != true {
			c.broke(place+" "+name, "is newly required")
		}
	}
	c.members(place, wasInputs, isInputs, func(place string, was, is object) {
		c.schema(place, request, was.at("schema"), is.at("schema"))
		c.content(place, request, was, is)
	})
	c.members(place, was.at("responses"), is.at("responses"), func(place string, was, is object) {
		c.members(place, was.at("headers"), is.at("headers"), func(place string, was, is object) { c.schema(place, reply, was.at("schema"), is.at("schema")) })
		c.content(place, reply, was, is)
	})
}

// inputs returns an operation's parameters and its body, by name.
func inputs(operation object) object {
	named := object{}
	for _, listed := range operation.list("parameters") {
		parameter, _ := listed.(map[string]any)
		named[fmt.Sprint(parameter["in"], " ", parameter["name"])] = parameter
	}
	if body := operation["requestBody"]; body != nil {
		named["body"] = body
	}
	return named
}

func (c *comparison) content(place string, way direction, was, is object) {
	c.members(place, was.at("content"), is.at("content"), func(place string, was, is object) { c.schema(place, way, was.at("schema"), is.at("schema")) })
}

// ToolBreaks compares objects that hold, under each tool's name, its input and output schemas and its class.
func ToolBreaks(frozen, today []byte) ([]string, error) {
	return compare(frozen, today, func(c *comparison) {
		c.members("", c.frozen, c.today, func(tool string, was, is object) {
			c.same(tool, "class", was, is)
			c.schema(tool, request, was.at("input"), is.at("input"))
			c.schema(tool+" result", reply, was.at("output"), is.at("output"))
		})
	})
}

// ReplyBreaks compares objects of API replies. Today's may have more fields, and must otherwise be the same.
func ReplyBreaks(frozen, today []byte) ([]string, error) {
	return compare(frozen, today, func(c *comparison) { c.value("", map[string]any(c.frozen), map[string]any(c.today)) })
}

func (c *comparison) value(place string, was, is any) {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for _, key := range object(was).keys() {
			if member, kept := is[key]; kept {
				c.value(strings.TrimSpace(place+" "+key), was[key], member)
			} else {
				c.broke(strings.TrimSpace(place+" "+key), "is gone")
			}
		}
	case []any:
		is, isList := is.([]any)
		if !isList || len(is) != len(was) {
			c.broke(place, "had %d items, and has %d", len(was), len(is))
			return
		}
		for i := range was {
			c.value(place+"[]", was[i], is[i])
		}
	default:
		// A pending proposal's warnings are worded anew at each read.
		if was != is && !strings.HasSuffix(place, "warnings[] message") {
			c.broke(place, "was %v, and is %v", was, is)
		}
	}
}
