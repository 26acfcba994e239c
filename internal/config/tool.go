package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// Handling is what the owner says of a tool that is not built in.
type Handling struct {
	// Class is what it can do to the world: read_only, reversible_write, `irreversible`, external_communication, code_execution, `financial` or
	// `administrative`. Your own function needs one, other than read_only.
	Class domain.ToolClass `yaml:"class" json:"class"`
	// RecipientFields are the arguments that say whom it reaches. Their addresses are traced, and held to the rules. Default: `to`, `cc`, `bcc`,
	// `recipient`, `recipients`.
	RecipientFields []string `yaml:"recipient_fields" json:"recipient_fields"`
	// Undo is the call that undoes a reversible_write tool.
	Undo *policy.UndoRule `yaml:"undo" json:"undo,omitempty"`
	// Amount is the argument that holds a `financial` tool's amount. Without one, no grant covers the tool.
	Amount string `yaml:"amount" json:"amount,omitempty"`
}

func (h Handling) check(field string) error {
	switch err := h.Class.Check(field + ".class"); {
	case err != nil:
		return err
	case !h.Class.HasEffect() && h.RecipientFields != nil:
		return domain.Invalidf(field+".recipient_fields", "is only for a tool with an effect")
	case h.Amount != "" && h.Class != domain.ClassFinancial:
		return domain.Invalidf(field+".amount", "is only for a tool of class financial")
	case h.Undo == nil:
		return nil
	case h.Class != domain.ClassReversibleWrite:
		return domain.Invalidf(field+".undo", "is only for a tool of class reversible_write")
	default:
		return h.Undo.Check(field + ".undo")
	}
}

// CheckArguments refuses an amount or a recipient field that the tool does not take. A misspelt one would turn the checks of
// recipients off. An error names its key after the prefix.
func (h Handling) CheckArguments(prefix string, schema policy.Schema) error {
	if h.Amount != "" && !schema.Has(h.Amount) {
		return domain.Invalidf(prefix+"amount", "the tool's schema has no property %q", h.Amount)
	}
	for _, name := range h.RecipientFields {
		if !schema.Has(name) {
			return domain.Invalidf(prefix+"recipient_fields", "the tool's schema has no property %q", name)
		}
	}
	return nil
}

// CallerTools are the tools that developers' own code carries out.
type CallerTools []CallerTool

// CallerTool is a tool that the server checks and approves, and that its caller then claims, carries out and reports on.
type CallerTool struct {
	// Name is up to 64 letters, digits and `_`, beginning with a letter. It is required.
	Name domain.ToolName `yaml:"name" json:"name"`
	// Description says what it does, to a model and to the person who approves.
	Description string `yaml:"description" json:"description"`
	// Executor must be `caller`.
	Executor domain.Executor `yaml:"executor" json:"executor"`
	// Schema is the JSON Schema of its arguments. It is required.
	Schema JSON `yaml:"schema" json:"schema"`
	// ReportWithin is how long your code may stay silent after a claim before the outcome is unknown. Default: [defaultReportWithin].
	ReportWithin domain.Duration `yaml:"report_within" json:"report_within,omitempty"`
	Handling     `yaml:",inline"`
}

const defaultReportWithin = domain.Duration(5 * time.Minute)

// ReportTimeout returns how long a caller that has claimed a call may go without reporting.
func (t CallerTool) ReportTimeout() domain.Duration {
	return cmp.Or(t.ReportWithin, defaultReportWithin)
}

// JSON is a part of the file as JSON text.
type JSON string

// UnmarshalYAML takes any YAML that can be written as JSON.
func (j *JSON) UnmarshalYAML(text []byte) error {
	converted, err := yaml.YAMLToJSON(text)
	if err == nil {
		converted, err = domain.Canonical(json.RawMessage(converted))
	}
	*j = JSON(converted)
	return err
}

// toolName is what every model provider accepts, and what a script can call.
var toolName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

func (tools CallerTools) check() error {
	for i, tool := range tools {
		field := fmt.Sprintf("tools[%d]", i)
		switch {
		case !toolName.MatchString(string(tool.Name)):
			return domain.Invalidf(field+".name", "must be up to 64 letters, digits and _, beginning with a letter")
		case slices.ContainsFunc(tools[:i], func(other CallerTool) bool { return other.Name == tool.Name }):
			return domain.Invalidf(field+".name", "%q is the name of an earlier tool", tool.Name)
		case tool.Executor != domain.ExecutorCaller:
			return domain.Invalidf(field+".executor", "must be caller; a tool that the server carries out goes under mcp_servers")
		case tool.Class == domain.ClassReadOnly:
			return domain.Invalidf(field+".class", "a read_only tool needs no approval, so the caller can simply run it")
		case len(tool.Schema) == 0 || tool.Schema[0] != '{':
			return domain.Invalidf(field+".schema", "must be the JSON Schema of the arguments, such as {type: object}")
		}
		schema, err := policy.CompileSchema(field+".schema", json.RawMessage(tool.Schema))
		if err != nil {
			return err
		}
		if err := domain.FirstError(tool.check(field), tool.CheckArguments(field+".", schema)); err != nil {
			return err
		}
	}
	return nil
}
