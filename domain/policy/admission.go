package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

// Admit returns the run that a request asks for, or the reason why it could never work.
// The Work Item must be at its newest revision, and any profile must have been applied.
func Admit(r domain.RunRequest, caller domain.Caller, item domain.WorkItem, offer domain.Offer, now time.Time) (*domain.Run, error) {
	if err := caller.RequireWork("start a run"); err != nil {
		return nil, err
	}
	switch {
	case r.ContractVersion != 0 && r.ContractVersion != domain.ContractVersion:
		return nil, domain.Invalidf("contract_version", "this server knows version %d", domain.ContractVersion)
	case r.SingleCall && (r.Driver != domain.DriverExternal || r.OutputSchema != nil || len(item.Acceptance) > 0):
		return nil, domain.Invalidf("single_call", "is only for an external run with no output schema or acceptance rules")
	case r.Revision > item.Revision:
		return nil, domain.Invalidf("revision", "the Work Item has no revision %d; its newest is %d", r.Revision, item.Revision)
	case r.Revision != 0 && r.Revision < item.Revision:
		return nil, domain.Errorf(domain.CodeWrongState, "revision %d has been superseded by revision %d", r.Revision, item.Revision)
	case !item.ErasedAt.IsZero():
		return nil, domain.Errorf(domain.CodeWrongState, "revision %d of the Work Item has been erased; add a revision to run it again", item.Revision)
	}
	// Retention erases the owner's evidence, and a schema can be made to take any time to check.
	if err := caller.RequireOwner("set a retention or an output schema"); err != nil && (r.Retention != 0 || r.OutputSchema != nil) {
		return nil, err
	}
	conditions, conditionsErr := normalConditions(r.Conditions)
	tools, toolsErr := offer.Narrow(caller, r.Tools)
	if r.Tools == nil && r.Driver == domain.DriverAgent {
		tools = slices.DeleteFunc(tools, func(tool domain.ToolName) bool { return slices.Contains(offer.Claimed, tool) })
	}
	budget, budgetErr := budgetFor(r, caller)
	deadline, deadlineErr := deadlineFor(r, now)
	model, modelErr := firstModel(r, caller, offer, conditions, budget)
	if err := domain.FirstError(conditionsErr, modelErr, toolsErr, budgetErr, deadlineErr,
		domain.CheckLine("request_id", r.RequestID), domain.CheckLine("correlation_id", r.CorrelationID)); err != nil {
		return nil, err
	}
	return &domain.Run{
		Owner: item.Owner, TokenID: caller.ID, WorkItemID: item.ID, Revision: item.Revision, Title: item.Title,
		Driver: r.Driver, Model: model, Tools: tools, Budget: budget, Deadline: deadline, Status: domain.RunRunning, CreatedAt: now,
		ApprovalTimeout: min(cmp.Or(r.ApprovalTimeout, domain.DefaultTimeout), conditions.Risk.LongestWait()),
		Contract: domain.Contract{Version: domain.ContractVersion, RequestID: r.RequestID, CorrelationID: r.CorrelationID, Actor: caller.Actor(),
			TenantID: item.Owner.TenantID, Profile: domain.ProfileVersion{Name: r.Profile, Version: r.ProfileVersion}, Conditions: conditions,
			Tools: tools, ToolsChosen: !maps.Equal(list.Set(tools), list.Set(list.Or(r.ProfileTools, offer.DefaultTools()))),
			Budget: budget, Deadline: deadline, Acceptance: item.Acceptance, SingleCall: r.SingleCall},
	}, nil
}

func firstModel(r domain.RunRequest, caller domain.Caller, offer domain.Offer, conditions domain.Conditions, budget domain.Budget) (string, error) {
	if err := caller.RequireOwner("start a run of the built-in agent"); err != nil && r.Driver == domain.DriverAgent {
		return "", err
	}
	names := offer.ModelNames()
	for _, name := range conditions.Models.Allow {
		if len(names) > 0 && !slices.Contains(names, name) {
			unknown := domain.Invalidf("models.allow", "the server has no model %q", domain.Excerpt(name, 100))
			if caller.Role == domain.TokenPersonal {
				unknown.Message += fmt.Sprintf("; it has %q", names)
			}
			return "", unknown
		}
	}
	if r.Driver == domain.DriverExternal { // Only its children use a model.
		return "", nil
	}
	allowed, passedOver := Candidates(conditions, offer.Models, budget)
	if len(allowed) == 0 {
		return "", NoModel(passedOver)
	}
	return allowed[0].Name, nil
}

func budgetFor(r domain.RunRequest, caller domain.Caller) (domain.Budget, error) {
	if caller.Role == domain.TokenPersonal {
		return r.Budget.Or(domain.DefaultBudget), nil
	}
	budget := r.Budget.Or(caller.Budget)
	if budget.Exceeds(caller.Budget) {
		return domain.Budget{}, domain.Errorf(domain.CodeForbidden, "this token may give a run a budget of at most %s", caller.Budget)
	}
	return budget, nil
}

func deadlineFor(r domain.RunRequest, now time.Time) (time.Time, error) {
	switch {
	case r.Deadline.IsZero():
		return domain.After(now, cmp.Or(r.Timeout, domain.DefaultTimeout)), nil
	case r.Timeout != 0:
		return time.Time{}, domain.Invalidf("deadline", "give a timeout or a deadline, not both")
	case !r.Deadline.After(now):
		return time.Time{}, domain.Invalidf("deadline", "%s is in the past", r.Deadline.Format(time.RFC3339))
	case r.Deadline.Sub(now) > domain.MaxDuration:
		return time.Time{}, domain.Invalidf("deadline", "must be within 366 days")
	default:
		return r.Deadline.UTC().Truncate(time.Microsecond), nil
	}
}

// defaultConditions are what a run gets if neither its request nor its profile says.
var defaultConditions = domain.Conditions{TaskType: "general", Risk: domain.RiskNormal, Classification: domain.Internal, Memory: domain.MemoryCarry,
	ApprovalPolicy: domain.ApprovalStandard, Escalation: domain.EscalateToOwner, Models: domain.ModelConstraints{Prefer: domain.PreferListed}}

// normalConditions checks the conditions and fills in their defaults.
func normalConditions(c domain.Conditions) (domain.Conditions, error) {
	if c.Risk == domain.RiskHigh && c.ApprovalPolicy == domain.ApprovalStandard {
		return c, domain.Invalidf("approval_policy", "must be strict when the risk is high")
	}
	chosen := domain.Defaults{Conditions: c}
	c = chosen.Or(domain.Defaults{Conditions: defaultConditions}).Conditions
	c.Models.Regions, c.Models.Capabilities = lowered(c.Models.Regions), lowered(c.Models.Capabilities)
	if tokens := c.Context.MaxTokens; tokens != 0 && tokens < domain.MinContextTokens {
		return c, domain.Invalidf("context.max_tokens", "must be at least %d", domain.MinContextTokens)
	}
	var schemaErr error
	if string(c.OutputSchema) == "null" {
		c.OutputSchema = nil
	} else if c.OutputSchema != nil {
		_, schemaErr = CompileSchema("output_schema", c.OutputSchema)
	}
	return c, domain.FirstError(schemaErr, domain.CheckLine("task_type", c.TaskType),
		domain.CheckLine("models", strings.Join(slices.Concat(c.Models.Allow, c.Models.Regions, c.Models.Capabilities), " ")),
		chosen.CheckEnums())
}

func lowered(labels []string) (lower []string) {
	for _, label := range labels {
		lower = append(lower, strings.ToLower(strings.TrimSpace(label)))
	}
	return lower
}

// FitForReader reports whether a reader may hold a tool: one by which it can neither act nor reach anyone.
func FitForReader(tool domain.ToolName, class domain.ToolClass) bool {
	return !class.HasEffect() && !slices.Contains([]domain.ToolName{domain.ToolWebFetch, domain.ToolAskOwner, domain.ToolDelegate}, tool)
}
