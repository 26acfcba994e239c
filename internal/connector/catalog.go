package connector

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign/countersign/domain"
)

// Catalog is the tools that a server has.
type Catalog struct {
	names   []domain.ToolName
	tools   map[domain.ToolName]Tool
	schemas map[domain.ToolName]*jsonschema.Resolved
}

// NewCatalog compiles the tools' schemas.
func NewCatalog(tools ...Tool) (*Catalog, error) {
	catalog := &Catalog{tools: map[domain.ToolName]Tool{}, schemas: map[domain.ToolName]*jsonschema.Resolved{}}
	for _, tool := range tools {
		var schema jsonschema.Schema
		if err := json.Unmarshal([]byte(tool.Schema), &schema); err != nil {
			return nil, fmt.Errorf("schema of %s: %w", tool.Name, err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			return nil, fmt.Errorf("schema of %s: %w", tool.Name, err)
		}
		if !tool.Unlisted {
			catalog.names = append(catalog.names, tool.Name)
		}
		catalog.tools[tool.Name], catalog.schemas[tool.Name] = tool, resolved
	}
	return catalog, nil
}

// Names returns the tools' names in a fixed order.
func (c *Catalog) Names() []domain.ToolName { return c.names }

// Tool returns a tool, or an error with CodeUnknownTool.
func (c *Catalog) Tool(name domain.ToolName) (Tool, error) {
	tool, known := c.tools[name]
	if !known {
		return Tool{}, domain.UnknownTool("tool", name, c.names)
	}
	return tool, nil
}

// StepKind returns the kind of step that serves a call of this name.
func (c *Catalog) StepKind(name domain.ToolName) domain.StepKind {
	if tool, known := c.tools[name]; known && tool.Class.HasEffect() {
		return domain.StepAssurance
	}
	return domain.StepTool
}

// Describe returns every tool as it stands for one owner.
func (c *Catalog) Describe(ctx context.Context, owner domain.Owner) []domain.Tool {
	described := make([]domain.Tool, len(c.names))
	for i, name := range c.names {
		tool := c.tools[name]
		described[i] = domain.Tool{Name: name, Class: tool.Class, Description: tool.Description, Schema: json.RawMessage(tool.Schema), Available: true}
		if tool.Ready == nil {
			continue
		}
		if err := tool.Ready(ctx, owner); err != nil {
			described[i].Available, described[i].Reason = false, domain.AsError(err).Message
		}
	}
	return described
}

// Validate checks canonical arguments against a tool's schema and its own rules.
func (c *Catalog) Validate(name domain.ToolName, arguments json.RawMessage) (Tool, error) {
	tool, err := c.Tool(name)
	if err != nil {
		return tool, err
	}
	fields, err := Decode[map[string]any](arguments)
	if err != nil {
		return tool, err
	}
	// Models, and Go's encoder, write null for what they mean to leave out.
	maps.DeleteFunc(fields, func(name string, value any) bool {
		return value == nil && c.schemas[tool.Name].Schema().Properties[name] != nil
	})
	if err := c.schemas[name].Validate(fields); err != nil {
		return tool, schemaError(err)
	}
	if tool.Check != nil {
		err = tool.Check(arguments)
	}
	return tool, err
}

var schemaPath = regexp.MustCompile(`^(?:validating (\S+): )+`)

// schemaError turns the validator's trail of schema paths into the name of a field.
func schemaError(err error) error {
	field, message := "arguments", err.Error()
	if trail := schemaPath.FindStringSubmatch(message); trail != nil {
		message = message[len(trail[0]):]
		field += strings.NewReplacer("/properties/", ".", "/items", "[]").Replace(strings.TrimPrefix(trail[1], "root"))
	}
	return domain.Invalidf(field, "%s", domain.Excerpt(message, 500))
}
