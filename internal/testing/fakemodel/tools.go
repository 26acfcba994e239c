package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

const maxTools = 128

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// checkTools applies the rules of OpenAI, Anthropic, Gemini and llama.cpp together.
func checkTools(tools []Tool) error {
	if len(tools) > maxTools {
		return fmt.Errorf("there are %d tools, and at most %d are allowed", len(tools), maxTools)
	}
	for _, tool := range tools {
		if !toolName.MatchString(tool.Function.Name) {
			return fmt.Errorf("%q cannot be the name of a tool", tool.Function.Name)
		}
		if err := CheckSchema(tool.Function.Parameters); err != nil {
			return fmt.Errorf("the tool %s: %w", tool.Function.Name, err)
		}
	}
	return nil
}

// CheckSchema says why some provider would refuse the schema of a tool.
func CheckSchema(text json.RawMessage) error {
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		return err
	}
	if root.Type != "object" || root.AnyOf != nil {
		return errors.New("its schema must be one object")
	}
	return root.check()
}

// schema does not decode a list of types, an enum of anything but strings, or true as a schema.
type schema struct {
	Type       string
	Properties map[string]schema
	Required   []string
	Items      *schema
	Enum       []string
	AnyOf      []schema

	Ref          string `json:"$ref"`
	AllOf, OneOf []schema
	UniqueItems  bool
	MaxItems     int
	MaxLength    int
}

func (s schema) check() (err error) {
	if s.Ref != "" || s.AllOf != nil || s.OneOf != nil || s.UniqueItems || s.MaxItems > 100 || s.MaxLength >= 2000 {
		return errors.New("its schema has a keyword that some provider refuses")
	}
	if s.Type == "array" && s.Items == nil {
		return errors.New("an array must have items")
	}
	for _, name := range s.Required {
		if _, has := s.Properties[name]; !has {
			return fmt.Errorf("it requires %s, which is not a property", name)
		}
	}
	if s.Items != nil {
		err = s.Items.check()
	}
	for _, part := range s.Properties {
		err = errors.Join(err, part.check())
	}
	for _, part := range s.AnyOf {
		err = errors.Join(err, part.check())
	}
	return err
}
