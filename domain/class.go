package domain

import "slices"

// ToolClass says what a tool can do to the world.
type ToolClass string

// The classes. Each needs all that the one before it needs, and more.
const (
	// ClassReadOnly needs a passing verdict.
	ClassReadOnly ToolClass = "read_only"
	// ClassReversibleWrite also needs an approval or a grant, and leaves a receipt.
	ClassReversibleWrite ToolClass = "reversible_write"
	// ClassIrreversible also has its links traced.
	ClassIrreversible ToolClass = "irreversible"
	// ClassExternalCommunication is also checked as text that a person will read.
	ClassExternalCommunication ToolClass = "external_communication"
	// ClassCodeExecution can be granted only under a condition on its arguments.
	ClassCodeExecution ToolClass = "code_execution"
	// ClassFinancial and ClassAdministrative can never be granted.
	ClassFinancial      ToolClass = "financial"
	ClassAdministrative ToolClass = "administrative"
)

// ToolClasses lists the classes, the least demanding first.
var ToolClasses = []ToolClass{ClassReadOnly, ClassReversibleWrite, ClassIrreversible, ClassExternalCommunication,
	ClassCodeExecution, ClassFinancial, ClassAdministrative}

// Check refuses a word that names no class.
func (c ToolClass) Check(field string) error { return oneOf(field, c, ToolClasses...) }

// HasEffect reports whether a call needs a proposal.
func (c ToolClass) HasEffect() bool { return c != ClassReadOnly }

// TracesLinks reports whether the links in a call's arguments are traced to their sources.
func (c ToolClass) TracesLinks() bool { return c.HasEffect() && c != ClassReversibleWrite }

// Grantable reports whether a grant can stand in for the owner's approval.
func (c ToolClass) Grantable() bool {
	return slices.Contains([]ToolClass{ClassReversibleWrite, ClassIrreversible, ClassExternalCommunication, ClassCodeExecution}, c)
}

// Grave reports whether each action is put to a person by itself: no grant covers it, and no table decides it.
func (c ToolClass) Grave() bool { return c.HasEffect() && !c.Grantable() }
