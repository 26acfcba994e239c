package domain

import (
	"encoding/json"
	"fmt"
	"slices"
)

// ToolName names a tool.
type ToolName string

// ReadsMail reports whether the tool's results are messages of the owner's account.
func (n ToolName) ReadsMail() bool {
	return n == ToolMailSearch || n == ToolMailRead || n == ToolMailThread
}

// Browses reports whether the tool drives the run's browser.
func (n ToolName) Browses() bool { return n == ToolBrowserOpen || n == ToolBrowserAct }

// WorksInTurn reports whether each call builds on the one before, as those of the sandbox and the browser do.
// Later calls wait while one is being carried out, and the built-in agent also while the owner decides.
func (n ToolName) WorksInTurn() bool { return n == ToolCodeRun || n.Browses() }

// Executor says who carries out a tool's approved calls.
type Executor string

// Relay does, unless the caller's own code claims the call and reports on it.
const (
	ExecutorRelay  Executor = "relay"
	ExecutorCaller Executor = "caller"
)

// Tool describes a tool to drivers and people.
type Tool struct {
	Name           ToolName        `json:"name"`
	Class          ToolClass       `json:"class" enum:"read_only,reversible_write,irreversible,external_communication,code_execution,financial,administrative"`
	SuggestedClass ToolClass       `json:"suggested_class,omitempty" doc:"What an MCP server says of a tool that the config does not classify. It has no effect."`
	Description    string          `json:"description"`
	Schema         json.RawMessage `json:"schema" doc:"JSON Schema of the arguments."`
	Executor       Executor        `json:"executor" enum:"relay,caller"`
	Amount         string          `json:"amount,omitempty" doc:"For a financial tool: the argument that holds its amount, by which a grant can be limited."`
	Idempotent     bool            `json:"idempotent,omitempty" doc:"A call that is cut off is tried again."`
	UndoneBy       ToolName        `json:"undone_by,omitempty"`
	OnRequest      bool            `json:"on_request,omitempty" doc:"The owner's runs and tokens have it only if it is named."`
	Available      bool            `json:"available"`
	Reason         string          `json:"reason,omitempty" doc:"Why it is not available now."`
	Server         string          `json:"server,omitempty" doc:"The MCP server that it belongs to."`
	ReadOnlyPin    string          `json:"read_only_pin,omitempty" doc:"What accepts its read-only hint for this definition, in its server's accept_read_only."`
	PinOutdated    bool            `json:"pin_outdated,omitempty" doc:"It has changed since its hint was accepted, so it needs approval again."`
}

// ToolClass says what a tool can do to the world.
type ToolClass string

// The classes. Each needs all that the one before it needs, and more.
const (
	// ClassReadOnly needs a passing verdict.
	ClassReadOnly ToolClass = "read_only"
	// ClassReversibleWrite also needs an approval or a grant, and no credential in its arguments. It leaves a receipt, and can name the call that
	// undoes it.
	ClassReversibleWrite ToolClass = "reversible_write"
	// ClassIrreversible also has its links traced. A strange one warns, which rules out a grant.
	ClassIrreversible ToolClass = "irreversible"
	// ClassExternalCommunication also has its text checked as a person will read it, so it may hold no unfilled placeholder.
	ClassExternalCommunication ToolClass = "external_communication"
	// ClassCodeExecution can be granted only under a condition on its arguments. A grant for code_run in one run needs none.
	ClassCodeExecution ToolClass = "code_execution"
	// ClassFinancial can be granted only with limits on an amount that its tool names.
	ClassFinancial ToolClass = "financial"
	// ClassAdministrative needs a person's approval each time.
	ClassAdministrative ToolClass = "administrative"
)

// ToolClasses lists the classes, the least demanding first.
var ToolClasses = []ToolClass{ClassReadOnly, ClassReversibleWrite, ClassIrreversible, ClassExternalCommunication,
	ClassCodeExecution, ClassFinancial, ClassAdministrative}

// Check refuses a word that names no class.
func (c ToolClass) Check(field string) error { return CheckOneOf(field, c, ToolClasses...) }

// HasEffect reports whether a call needs a proposal.
func (c ToolClass) HasEffect() bool { return c != ClassReadOnly }

// TracesLinks reports whether the links in a call's arguments are traced to their sources.
func (c ToolClass) TracesLinks() bool { return c.HasEffect() && c != ClassReversibleWrite }

// Grantable reports whether a grant can stand in for the owner's approval of any tool of the class. See also Action.Grantable.
func (c ToolClass) Grantable() bool {
	return slices.Contains([]ToolClass{ClassReversibleWrite, ClassIrreversible, ClassExternalCommunication, ClassCodeExecution}, c)
}

// HighRisk reports whether each action that needs a person is put to them by itself, so that no table decides it.
func (c ToolClass) HighRisk() bool { return c.HasEffect() && !c.Grantable() }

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

// DefaultTools returns the tools that the built-in agent has if none are named.
func (o Offer) DefaultTools() []ToolName {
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
