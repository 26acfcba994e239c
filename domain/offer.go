package domain

import (
	"fmt"
	"slices"
)

// Offer is what a server has to give a run.
type Offer struct {
	Tools []ToolName
	// Claimed are the tools that a caller carries out. The built-in agent has them only if they are named.
	Claimed []ToolName
	// OnRequest are the tools that the owner's runs and tokens have only if they are named.
	OnRequest []ToolName
	// Classes has the class of each.
	Classes map[ToolName]ToolClass
	Models  []ModelSpec
}

// ModelNames returns the names of the models, the default first.
func (o Offer) ModelNames() []string {
	names := make([]string, len(o.Models))
	for i, model := range o.Models {
		names[i] = model.Name
	}
	return names
}

// Narrow returns the wanted tools if they exist and the caller may use them. Nil wants all that it may.
func (o Offer) Narrow(caller Caller, wanted []ToolName) ([]ToolName, error) {
	for i, tool := range wanted {
		if !slices.Contains(o.Tools, tool) {
			return nil, UnknownTool(fmt.Sprintf("tools[%d]", i), tool, o.Tools)
		}
		if !caller.MayUse(tool) {
			return nil, Errorf(CodeForbidden, "this token may not use %s; its tools are %v", tool, caller.Tools)
		}
	}
	tools := []ToolName{}
	for _, tool := range o.Tools {
		usual := caller.Role != TokenPersonal || !slices.Contains(o.OnRequest, tool)
		if caller.MayUse(tool) && (wanted == nil && usual || slices.Contains(wanted, tool)) {
			tools = append(tools, tool)
		}
	}
	return tools, nil
}

// usual returns the tools that the built-in agent has if none are named.
func (o Offer) usual() []ToolName {
	return slices.DeleteFunc(slices.Clone(o.Tools), func(tool ToolName) bool {
		return slices.Contains(o.Claimed, tool) || slices.Contains(o.OnRequest, tool)
	})
}

// UnknownTool reports a name that no tool has.
func UnknownTool(field string, name ToolName, known []ToolName) *Error {
	err := Invalidf(field, "there is no tool %q; the tools are %v", Excerpt(string(name), 100), known)
	err.Code = CodeUnknownTool
	return err
}
