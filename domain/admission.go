package domain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// DefaultTimeout is the default life of a run and of a proposal.
const DefaultTimeout = Duration(7 * Day)

// RunRequest starts a run. What it leaves out comes from its profile, and then from the defaults.
type RunRequest struct {
	WorkItemID      WorkItemID `json:"work_item_id"`
	Revision        int        `json:"revision,omitempty" minimum:"1" doc:"Must be the newest, which is the default."`
	Driver          Driver     `json:"driver" enum:"agent,external"`
	ContractVersion int        `json:"contract_version,omitempty" doc:"The version that the caller expects. Default: the server's."`
	RequestID       string     `json:"request_id,omitempty" doc:"The caller's own name for this request. Default: the run's id."`
	CorrelationID   string     `json:"correlation_id,omitempty" doc:"Shared by related runs; a follow-up inherits it. Default: the request id."`
	Profile         string     `json:"profile,omitempty"`
	ProfileVersion  int        `json:"profile_version,omitempty" minimum:"1" doc:"One that has been admitted. Default: the current one."`
	Tools           []ToolName `json:"tools,omitzero" doc:"Default: every tool that the caller may use, but for profile_propose."`
	Budget          Budget     `json:"budget,omitzero"`
	Timeout         Duration   `json:"timeout,omitempty" doc:"Default: 7d."`
	Deadline        time.Time  `json:"deadline,omitzero"`
	ApprovalTimeout Duration   `json:"approval_timeout,omitempty" doc:"How long a proposal stays open. Default: 7d. It is cut to 30d at normal risk, and 1d at high."`
	SingleCall      bool       `json:"single_call,omitempty" doc:"An external run that takes one call, and ends by itself once that has an outcome."`
	Conditions

	// profileTools are those of the profile that has been applied.
	profileTools []ToolName
}

// Admit returns the run that a request asks for, or the reason why it could never work.
// The Work Item must be at its newest revision, and any profile must have been applied.
func (r RunRequest) Admit(caller Caller, item WorkItem, offer Offer, now time.Time) (*Run, error) {
	if err := caller.RequireWork("start a run"); err != nil {
		return nil, err
	}
	switch {
	case r.ContractVersion != 0 && r.ContractVersion != ContractVersion:
		return nil, Invalidf("contract_version", "this server knows version %d", ContractVersion)
	case r.SingleCall && (r.Driver != DriverExternal || r.OutputSchema != nil || len(item.Acceptance) > 0):
		return nil, Invalidf("single_call", "is only for an external run with no output schema or acceptance rules")
	case r.Revision > item.Revision:
		return nil, Invalidf("revision", "the Work Item has no revision %d; its newest is %d", r.Revision, item.Revision)
	case r.Revision != 0 && r.Revision < item.Revision:
		return nil, Errorf(CodeWrongState, "revision %d has been superseded by revision %d", r.Revision, item.Revision)
	case !item.ErasedAt.IsZero():
		return nil, Errorf(CodeWrongState, "revision %d of the Work Item has been erased; add a revision to run it again", item.Revision)
	}
	// Retention erases the owner's evidence, and a schema can be made to take any time to check.
	if err := caller.RequireOwner("set a retention or an output schema"); err != nil && (r.Retention != 0 || r.OutputSchema != nil) {
		return nil, err
	}
	conditions, conditionsErr := r.normal()
	tools, toolsErr := offer.Narrow(caller, r.Tools)
	if r.Tools == nil && r.Driver == DriverAgent {
		tools = slices.DeleteFunc(tools, func(tool ToolName) bool { return slices.Contains(offer.Claimed, tool) })
	}
	budget, budgetErr := r.budget(caller)
	deadline, deadlineErr := r.deadline(now)
	model, modelErr := r.model(caller, offer, conditions, budget)
	if err := cmp.Or(conditionsErr, modelErr, toolsErr, budgetErr, deadlineErr,
		CheckLine("request_id", r.RequestID), CheckLine("correlation_id", r.CorrelationID)); err != nil {
		return nil, err
	}
	return &Run{
		Owner: item.Owner, TokenID: caller.ID, WorkItemID: item.ID, Revision: item.Revision, Title: item.Title,
		Driver: r.Driver, Model: model, Tools: tools, Budget: budget, Deadline: deadline, Status: RunRunning, CreatedAt: now,
		ApprovalTimeout: min(cmp.Or(r.ApprovalTimeout, DefaultTimeout), conditions.Risk.longestWait()),
		Contract: Contract{Version: ContractVersion, RequestID: r.RequestID, CorrelationID: r.CorrelationID, Actor: caller.Actor(),
			TenantID: item.Owner.TenantID, Profile: ProfileVersion{r.Profile, r.ProfileVersion}, Conditions: conditions,
			Tools: tools, ToolsChosen: !maps.Equal(setOf(tools), setOf(orList(r.profileTools, offer.usual()))),
			Budget: budget, Deadline: deadline, Acceptance: item.Acceptance, SingleCall: r.SingleCall},
	}, nil
}

func (r RunRequest) model(caller Caller, offer Offer, conditions Conditions, budget Budget) (string, error) {
	if err := caller.RequireOwner("start a run of the built-in agent"); err != nil && r.Driver == DriverAgent {
		return "", err
	}
	names := offer.ModelNames()
	for _, name := range conditions.Models.Allow {
		if len(names) > 0 && !slices.Contains(names, name) {
			unknown := Invalidf("models.allow", "the server has no model %q", Excerpt(name, 100))
			if caller.Role == TokenPersonal {
				unknown.Message += fmt.Sprintf("; it has %q", names)
			}
			return "", unknown
		}
	}
	if r.Driver == DriverExternal { // Only its children use a model.
		return "", nil
	}
	allowed, passedOver := conditions.Candidates(offer.Models, budget)
	if len(allowed) == 0 {
		return "", NoModel(passedOver)
	}
	return allowed[0].Name, nil
}

func (r RunRequest) budget(caller Caller) (Budget, error) {
	if caller.Role == TokenPersonal {
		return r.Budget.Or(DefaultBudget), nil
	}
	budget := r.Budget.Or(caller.Budget)
	if budget.Exceeds(caller.Budget) {
		return Budget{}, Errorf(CodeForbidden, "this token may give a run a budget of at most %s", caller.Budget)
	}
	return budget, nil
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
