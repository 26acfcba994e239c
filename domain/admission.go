package domain

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// DefaultTimeout is the default life of a run and of a proposal.
const DefaultTimeout = Duration(7 * Day)

// DefaultBudget is enough for a few hundred mails.
var DefaultBudget = Budget{Steps: 1000, Tokens: 5_000_000}

// RunRequest starts a run.
type RunRequest struct {
	WorkItemID      WorkItemID `json:"work_item_id"`
	Revision        int        `json:"revision,omitempty" minimum:"1" doc:"Must be the newest, which is the default."`
	Driver          Driver     `json:"driver" enum:"agent,external"`
	Model           string     `json:"model,omitempty" doc:"A configured model's name. Default: the first."`
	Tools           []ToolName `json:"tools,omitzero" doc:"Default: every tool that the caller may use."`
	Budget          Budget     `json:"budget,omitzero"`
	Timeout         Duration   `json:"timeout,omitempty" doc:"Default: 7d."`
	Deadline        time.Time  `json:"deadline,omitzero"`
	ApprovalTimeout Duration   `json:"approval_timeout,omitempty" doc:"How long a proposal stays open. Default: 7d."`
}

// Offer is what a server has to give a run.
type Offer struct {
	Tools  []ToolName
	Models []string
}

// Admit returns the run that a request asks for, or the reason why it could never work.
// The Work Item must be at its newest revision.
func (r RunRequest) Admit(caller Caller, item WorkItem, offer Offer, now time.Time) (*Run, error) {
	if r.Revision > item.Revision {
		return nil, Invalidf("revision", "the Work Item has no revision %d; its newest is %d", r.Revision, item.Revision)
	}
	if r.Revision != 0 && r.Revision < item.Revision {
		return nil, Errorf(CodeWrongState, "revision %d has been superseded by revision %d", r.Revision, item.Revision)
	}
	model, modelErr := r.model(caller, offer)
	tools, toolsErr := offer.Narrow(caller, r.Tools)
	budget, budgetErr := r.budget(caller)
	deadline, deadlineErr := r.deadline(now)
	if err := cmp.Or(modelErr, toolsErr, budgetErr, deadlineErr); err != nil {
		return nil, err
	}
	return &Run{
		Owner: item.Owner, CreatedBy: caller.ID, WorkItemID: item.ID, Revision: item.Revision, Title: item.Title,
		Driver: r.Driver, Model: model, Tools: tools, Budget: budget, Deadline: deadline,
		ApprovalTimeout: cmp.Or(r.ApprovalTimeout, DefaultTimeout), Status: RunRunning, CreatedAt: now,
	}, nil
}

func (r RunRequest) model(caller Caller, offer Offer) (string, error) {
	if r.Driver == DriverExternal {
		if r.Model != "" {
			return "", Invalidf("model", "an external run uses no model")
		}
		return "", nil
	}
	if err := caller.RequireOwner("start a run of the built-in agent"); err != nil {
		return "", err
	}
	if len(offer.Models) == 0 {
		return "", &Error{Code: CodeNoModel, Field: "driver", Message: "the agent driver needs a model and the server has none: " +
			"set OPENAI_API_KEY and start it with --model NAME, or list one under models in countersign.yaml"}
	}
	if r.Model != "" && !slices.Contains(offer.Models, r.Model) {
		return "", Invalidf("model", "the server has no model %q; it has %q", Excerpt(r.Model, 100), offer.Models)
	}
	return cmp.Or(r.Model, offer.Models[0]), nil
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
		if caller.MayUse(tool) && (wanted == nil || slices.Contains(wanted, tool)) {
			tools = append(tools, tool)
		}
	}
	return tools, nil
}

// UnknownTool reports a name that no tool has.
func UnknownTool(field string, name ToolName, known []ToolName) *Error {
	err := Invalidf(field, "there is no tool %q; the tools are %v", Excerpt(string(name), 100), known)
	err.Code = CodeUnknownTool
	return err
}

func (r RunRequest) budget(caller Caller) (Budget, error) {
	if caller.Role == RoleOwner {
		return r.Budget.Or(DefaultBudget), nil
	}
	budget := r.Budget.Or(caller.Budget)
	if budget.Steps > caller.Budget.Steps || budget.Tokens > caller.Budget.Tokens {
		return Budget{}, Errorf(CodeForbidden, "this token may give a run a budget of at most %d steps and %d tokens",
			caller.Budget.Steps, caller.Budget.Tokens)
	}
	return budget, nil
}

// Or fills the bounds that b leaves out.
func (b Budget) Or(fallback Budget) Budget {
	return Budget{Steps: cmp.Or(b.Steps, fallback.Steps), Tokens: cmp.Or(b.Tokens, fallback.Tokens)}
}

func (r RunRequest) deadline(now time.Time) (time.Time, error) {
	switch {
	case r.Deadline.IsZero():
		return after(now, cmp.Or(r.Timeout, DefaultTimeout)), nil
	case r.Timeout != 0:
		return time.Time{}, Invalidf("deadline", "give a timeout or a deadline, not both")
	case !r.Deadline.After(now):
		return time.Time{}, Invalidf("deadline", "%s is in the past", r.Deadline.Format(time.RFC3339))
	case r.Deadline.Sub(now) > MaxDuration:
		return time.Time{}, Invalidf("deadline", "must be within 366 days")
	default:
		return r.Deadline.UTC().Truncate(time.Microsecond), nil
	}
}

// after keeps to microseconds, so that a time hashes the same once it has been stored.
func after(now time.Time, span Duration) time.Time {
	return now.Add(time.Duration(span)).Truncate(time.Microsecond)
}
