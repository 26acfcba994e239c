package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

// Rerun returns the request for another run like this one, under the same version of its profile or another.
// What the owner chose for the run stays, and what the old version gave it is replaced by what the other one gives.
func Rerun(last domain.Run, was, now domain.Profile) domain.RunRequest {
	request := last.Settings().Request()
	if was.Version != now.Version {
		given := was.Defaults
		given.Conditions, _ = normalConditions(given.Conditions) // The run was admitted under them.
		given.Budget, given.Timeout = given.Budget.Or(domain.DefaultBudget), cmp.Or(given.Timeout, domain.DefaultTimeout)
		given.ApprovalTimeout = min(cmp.Or(given.ApprovalTimeout, domain.DefaultTimeout), last.Contract.Risk.LongestWait())
		if !last.Contract.ToolsChosen && (given.Tools != nil || now.Defaults.Tools != nil) {
			given.Tools = last.Tools
		}
		request = ApplyProfile(now, last.Settings().Without(given).Request())
		// The task and its context are as sensitive as they were.
		if last.Contract.Classification.Above(cmp.Or(request.Classification, domain.Internal)) {
			request.Classification = last.Contract.Classification
		}
	}
	request.WorkItemID, request.CorrelationID, request.Profile, request.ProfileVersion = last.WorkItemID, last.Contract.CorrelationID, now.Name, now.Version
	return request
}

// RequestFor returns the request that a person's choices come to. Each setting is taken from the choices, else from the
// profile if one is chosen, else from again, which is the Rerun of the Work Item or is empty for new work.
func RequestFor(choices domain.RunChoices, chosen domain.Profile, again domain.RunRequest) domain.RunRequest {
	changes := choices.Settings
	if choices.WholeForm {
		if allowed := chosen.Defaults.Tools; allowed != nil { // A form ticks tools from the outset, so its ticks only narrow a profile's.
			changes.Tools = slices.DeleteFunc(slices.Clone(changes.Tools), func(tool domain.ToolName) bool { return !slices.Contains(allowed, tool) })
		}
		form := changes.Request()
		if again.Profile != chosen.Name || again.ProfileVersion != chosen.Version {
			// What the form came filled with does not win over a profile that has just been chosen.
			changes = changes.Without(again.Settings())
			changes.Tools = form.Tools
		}
		again = form
	}
	request := changes.Or(chosen.Defaults).Or(again.Settings()).Request()
	request.WorkItemID, request.RequestID, request.CorrelationID = choices.WorkItemID, choices.RequestID, cmp.Or(choices.CorrelationID, again.CorrelationID)
	request.Profile, request.ProfileVersion = again.Profile, again.ProfileVersion
	if chosen.Name != "" {
		request.Profile, request.ProfileVersion = chosen.Name, chosen.Version
	}
	return request
}

// TrialsAtOnce is how many trials of an evaluation run side by side. An owner has one evaluation running at a time.
const TrialsAtOnce = 4

// maxCases is the most test cases in one evaluation.
const maxCases = 50

// PickCases returns the wanted cases, or else those of a profile and those of none.
func PickCases(all []domain.Case, wanted []domain.CaseID, profile string) ([]domain.Case, error) {
	for i, id := range wanted {
		if !slices.ContainsFunc(all, func(saved domain.Case) bool { return saved.ID == id }) {
			return nil, domain.Invalidf(fmt.Sprintf("cases[%d]", i), "there is no case %q", domain.Excerpt(string(id), 100))
		}
	}
	picked := slices.DeleteFunc(slices.Clone(all), func(saved domain.Case) bool {
		if len(wanted) > 0 {
			return !slices.Contains(wanted, saved.ID)
		}
		return saved.Profile != "" && saved.Profile != profile
	})
	switch {
	case len(picked) == 0:
		return nil, domain.Invalidf("cases", "none has been saved for %s; save a run that has ended as a case first", profile)
	case len(picked) > maxCases:
		return nil, domain.Invalidf("cases", "there are %d, and the limit is %d; name some", len(picked), maxCases)
	default:
		return picked, nil
	}
}

// trialLife is how long a trial may last, with its wait in the queue.
//
// trialLife bounds a trial with its wait in the queue. It is the same for both sides, since nobody is waited for.
const trialLife = domain.Duration(domain.Day)

// TrialRequest returns the request for a trial of a profile on a run that began under another, either of which may be empty.
// What that run's own request chose still wins over the profile, and its data goes to no model that it could not go to then.
func TrialRequest(source domain.Run, under, tried domain.Profile, offer domain.Offer) domain.RunRequest {
	contract, given := source.Contract, effectiveDefaults(under.Defaults, offer)
	asked := source.Settings().Without(given)
	asked.Tools, asked.Timeout, asked.ApprovalTimeout, asked.Classification = nil, trialLife, 0, ""
	if contract.ToolsChosen {
		asked.Tools = slices.DeleteFunc(slices.Clone(contract.Tools), func(tool domain.ToolName) bool { return !slices.Contains(offer.Tools, tool) })
	}
	if shown(contract.Models) != shown(given.Models) { // They select models together, so a run that chose any keeps them all.
		asked.Models = contract.Models
	}
	request := ApplyProfile(tried, asked.Request())
	request.Profile = tried.Name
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
