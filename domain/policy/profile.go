package policy

import (
	"cmp"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

// CheckProfile refuses a profile that could start no run. Its functions are the script package's to check.
func CheckProfile(r domain.ProfileRequest, offer domain.Offer) error {
	_, toolsErr := offer.Narrow(domain.Caller{Token: domain.Token{Role: domain.TokenPersonal}}, r.Defaults.Tools)
	return domain.FirstError(domain.CheckProfileName("name", r.Name), domain.CheckText("instructions", r.Instructions), domain.CheckText("functions", r.Functions), toolsErr, CheckConditions(r.Defaults.Conditions))
}

// ApplyProfile fills what a request leaves out, and notes the version that did so.
func ApplyProfile(p domain.Profile, r domain.RunRequest) domain.RunRequest {
	if r.Risk == domain.RiskHigh { // An inherited standard policy would clash with it.
		r.ApprovalPolicy = cmp.Or(r.ApprovalPolicy, domain.ApprovalStrict)
	}
	r.ProfileVersion, r.Conditions = p.Version, fillConditions(r.Conditions, p.Defaults.Conditions)
	r.ProfileTools = p.Defaults.Tools
	r.Tools, r.Budget = list.Or(r.Tools, p.Defaults.Tools), r.Budget.Or(p.Defaults.Budget)
	r.ApprovalTimeout = cmp.Or(r.ApprovalTimeout, p.Defaults.ApprovalTimeout)
	if r.Deadline.IsZero() {
		r.Timeout = cmp.Or(r.Timeout, p.Defaults.Timeout)
	}
	return r
}

// Rerun returns the request for another run like this one, under the same version of its profile or another.
// What the owner chose for the run stays, and what the old version gave it is replaced by what the other one gives.
func Rerun(r domain.Run, was, now domain.Profile) domain.RunRequest {
	request := r.Settings().Request()
	if was.Version != now.Version {
		given := was.Defaults
		given.Conditions, _ = normalConditions(given.Conditions) // The run was admitted under them.
		given.Budget, given.Timeout = given.Budget.Or(domain.DefaultBudget), cmp.Or(given.Timeout, domain.DefaultTimeout)
		given.ApprovalTimeout = min(cmp.Or(given.ApprovalTimeout, domain.DefaultTimeout), r.Contract.Risk.LongestWait())
		if !r.Contract.ToolsChosen && (given.Tools != nil || now.Defaults.Tools != nil) {
			given.Tools = r.Tools
		}
		request = ApplyProfile(now, r.Settings().Without(given).Request())
		// The task and its context are as sensitive as they were.
		if r.Contract.Classification.Above(cmp.Or(request.Classification, domain.Internal)) {
			request.Classification = r.Contract.Classification
		}
	}
	request.WorkItemID, request.CorrelationID, request.Profile, request.ProfileVersion = r.WorkItemID, r.Contract.CorrelationID, now.Name, now.Version
	return request
}

// RerunWith returns a rerun with the owner's changes. Each setting comes from those, else from the profile if one is chosen, else from the rerun.
func RerunWith(r domain.RunRequest, changes domain.Defaults, chosen domain.Profile) domain.RunRequest {
	next := ApplyProfile(domain.Profile{ProfileRequest: domain.ProfileRequest{Defaults: r.Settings()}}, ApplyProfile(chosen, changes.Request()))
	next.WorkItemID, next.Revision, next.CorrelationID, next.Profile, next.ProfileVersion = r.WorkItemID, r.Revision, r.CorrelationID, r.Profile, r.ProfileVersion
	if chosen.Name != "" {
		next.Profile, next.ProfileVersion = chosen.Name, chosen.Version
	}
	return next
}

// trialLife bounds a trial with its wait in the queue. It is the same for both sides, since nobody is waited for.
const trialLife = domain.Duration(domain.Day)

// TrialRequest returns the request for a trial of a profile on a run that began under another, either of which may be empty.
// What that run's own request chose still wins over the profile, and its data goes to no model that it could not go to then.
func TrialRequest(source domain.Run, under, tried domain.Profile, offer domain.Offer) domain.RunRequest {
	contract, given := source.Contract, effectiveDefaults(under.Defaults, offer)
	request := domain.RunRequest{Driver: domain.DriverAgent, Profile: tried.Name, Timeout: trialLife,
		Budget: domain.Budget{Steps: chosen(contract.Budget.Steps, given.Budget.Steps), Tokens: chosen(contract.Budget.Tokens, given.Budget.Tokens), CostUSD: chosen(contract.Budget.CostUSD, given.Budget.CostUSD)},
		Conditions: domain.Conditions{
			TaskType: chosen(contract.TaskType, given.TaskType), Risk: chosen(contract.Risk, given.Risk), Context: chosen(contract.Context, given.Context),
			Memory: chosen(contract.Memory, given.Memory), ApprovalPolicy: chosen(contract.ApprovalPolicy, given.ApprovalPolicy),
			Escalation: chosen(contract.Escalation, given.Escalation), OutputSchema: chosen(contract.OutputSchema, given.OutputSchema),
			Models: chosen(contract.Models, given.Models),
		}}
	if contract.ToolsChosen {
		request.Tools = slices.DeleteFunc(slices.Clone(contract.Tools), func(tool domain.ToolName) bool { return !slices.Contains(offer.Tools, tool) })
	}
	request = ApplyProfile(tried, request)
	if request.Risk == domain.RiskHigh {
		request.ApprovalPolicy = domain.ApprovalStrict
	}
	if contract.Classification.Above(effectiveDefaults(tried.Defaults, offer).Classification) {
		request.Classification = contract.Classification
	}
	request.Models.Regions = list.Or(contract.Models.Regions, request.Models.Regions)
	request.Retention = 0 // It is erased with the run.
	return request
}

// chosen returns what a run had, unless it would have had that without asking.
func chosen[T any](had, given T) (choice T) {
	if shown(had) != shown(given) {
		return had
	}
	return choice
}
