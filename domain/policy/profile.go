package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/internal/list"
)

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// CheckProfileName refuses what no profile can be called.
func CheckProfileName(field, name string) error {
	if !profileName.MatchString(name) {
		return domain.Invalidf(field, "must be 1 to 64 lower-case letters, digits, - or _")
	}
	return nil
}

// CheckProfile refuses a profile that could start no run. Its functions are the script package's to check.
func CheckProfile(r domain.ProfileRequest, offer domain.Offer) error {
	_, toolsErr := offer.Narrow(domain.Caller{Token: domain.Token{Role: domain.TokenPersonal}}, r.Defaults.Tools)
	_, conditionsErr := normalConditions(r.Defaults.Conditions)
	return domain.FirstError(CheckProfileName("name", r.Name), domain.CheckText("instructions", r.Instructions), domain.CheckText("functions", r.Functions), toolsErr, conditionsErr)
}

// ApplyProfile fills what a request leaves out, and notes the version that did so.
func ApplyProfile(p domain.Profile, r domain.RunRequest) domain.RunRequest {
	if !r.Deadline.IsZero() {
		p.Defaults.Timeout = 0
	}
	r.ProfileVersion, r.ProfileTools = p.Version, p.Defaults.Tools
	return r.With(r.Settings().Or(p.Defaults))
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

// Bounds on an evaluation. An owner has one running at a time.
const (
	maxCases     = 50
	TrialsAtOnce = 4
)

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
