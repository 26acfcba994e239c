package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
func CheckProfile(request domain.ProfileRequest, offer domain.Offer) error {
	_, toolsErr := offer.Narrow(domain.Caller{Token: domain.Token{Role: domain.TokenPersonal}}, request.Defaults.Tools)
	_, conditionsErr := normalConditions(request.Defaults.Conditions)
	return domain.FirstError(CheckProfileName("name", request.Name), domain.CheckText("instructions", request.Instructions), domain.CheckText("functions", request.Functions), toolsErr, conditionsErr)
}

// ApplyProfile fills what a request leaves out, and notes the version that did so.
func ApplyProfile(profile domain.Profile, request domain.RunRequest) domain.RunRequest {
	if !request.Deadline.IsZero() {
		profile.Defaults.Timeout = 0
	}
	request.ProfileVersion, request.ProfileTools = profile.Version, profile.Defaults.Tools
	return request.With(request.Settings().Or(profile.Defaults))
}

// Differences compares two versions of a profile.
func Differences(from, to domain.ProfileRequest, offer domain.Offer) []domain.Difference {
	was, now := effectiveDefaults(from.Defaults, offer), effectiveDefaults(to.Defaults, offer)
	old, models := was.Models, now.Models
	all := []domain.Difference{
		{Field: "instructions", From: from.Instructions, To: to.Instructions, Loosens: gained("these will count as the owner's words, and raise no warning: ", contactsIn(from.Instructions), contactsIn(to.Instructions))},
		{Field: "functions", From: from.Functions, To: to.Functions, Loosens: ""},
		{Field: "tools", From: shown(was.Tools), To: shown(now.Tools), Loosens: gained("runs gain ", was.Tools, now.Tools)},
		differ("budget", was.Budget.String(), now.Budget.String(), now.Budget.Exceeds(was.Budget), "a run may spend more"),
		differ("timeout", was.Timeout, now.Timeout, now.Timeout > was.Timeout, "a run may last longer"),
		differ("approval_timeout", was.ApprovalTimeout, now.ApprovalTimeout, now.ApprovalTimeout > was.ApprovalTimeout, "a proposal stays open longer"),
		differ("task_type", was.TaskType, now.TaskType, true, "rules that pick runs out by this label may no longer apply"),
		differ("risk", was.Risk, now.Risk, now.Risk.LongestWait() > was.Risk.LongestWait(), "runs are treated as less risky"),
		differ("classification", was.Classification, now.Classification, was.Classification.Above(now.Classification), "less trusted models may see the data"),
		differ("approval_policy", was.ApprovalPolicy, now.ApprovalPolicy, now.ApprovalPolicy != domain.ApprovalStrict, "a recipient or link that the owner did not give is warned of, and no longer denied"),
		differ("escalation", was.Escalation, now.Escalation, now.Escalation != domain.FailClosed, "children may ask for approval"),
		differ("memory", was.Memory, now.Memory, now.Memory != domain.MemoryNone, "runs recall lasting memory, and what they read may outlive them"),
		differ("retention", was.Retention, now.Retention, true, retentionChange(was.Retention, now.Retention)),
		differ("output_schema", was.OutputSchema, now.OutputSchema, was.OutputSchema != nil, "answers that were refused may be accepted"),
		differ("context.max_tokens", was.Context.MaxTokens, now.Context.MaxTokens, raised(was.Context.MaxTokens, now.Context.MaxTokens), "a model may be sent more at once"),
		differ("models.allow", old.Allow, models.Allow, widened(old.Allow, models.Allow), "other models may be used"),
		differ("models.regions", old.Regions, models.Regions, widened(old.Regions, models.Regions), "data may go to other regions"),
		differ("models.capabilities", old.Capabilities, models.Capabilities, gained("", models.Capabilities, old.Capabilities) != "", "less is asked of a model"),
		differ("models.min_context_tokens", old.MinContextTokens, models.MinContextTokens, models.MinContextTokens < old.MinContextTokens, "less is asked of a model"),
		differ("models.max_price", old.MaxPrice, models.MaxPrice, raised(old.MaxPrice, models.MaxPrice), "dearer models may be used"),
		differ("models.prefer", old.Prefer, models.Prefer, false, ""),
	}
	return slices.DeleteFunc(all, func(d domain.Difference) bool { return d.From == d.To })
}

// effectiveDefaults fills in what a run gets when neither its request nor its profile says.
func effectiveDefaults(defaults domain.Defaults, offer domain.Offer) domain.Defaults {
	defaults.Conditions, _ = normalConditions(defaults.Conditions) // They were checked when the profile was.
	defaults.Tools = slices.Compact(slices.Sorted(slices.Values(list.Or(defaults.Tools, offer.DefaultTools()))))
	defaults.Budget, defaults.Timeout, defaults.ApprovalTimeout = defaults.Budget.Or(domain.DefaultBudget), cmp.Or(defaults.Timeout, domain.DefaultTimeout), cmp.Or(defaults.ApprovalTimeout, domain.DefaultTimeout)
	return defaults
}

func differ[T any](field string, from, to T, loosens bool, how string) domain.Difference {
	if !loosens {
		how = ""
	}
	return domain.Difference{Field: field, From: shown(from), To: shown(to), Loosens: how}
}

func shown[T any](value T) string {
	text, _ := domain.Canonical(value) // It was read from JSON.
	var word string
	var words []string
	if json.Unmarshal(text, &word) != nil {
		if word = string(text); json.Unmarshal(text, &words) == nil {
			word = strings.Join(words, ", ")
		}
	}
	if word == "" || word == "0" || word == "0s" {
		return "none"
	}
	return word
}

func gained[T ~string](lead string, from, to []T) string {
	had := list.Set(from)
	added := slices.DeleteFunc(slices.Clone(to), func(item T) bool { return had[item] })
	if len(added) == 0 {
		return ""
	}
	return lead + shown(added)
}

// widened and raised are for bounds that do not bind when they are empty.
func widened(from, to []string) bool {
	return len(from) > 0 && (len(to) == 0 || gained("", from, to) != "")
}

func raised[T int | domain.USD | domain.Duration](from, to T) bool {
	return from != 0 && (to == 0 || to > from)
}

func retentionChange(from, to domain.Duration) string {
	if raised(from, to) {
		return "content is kept longer"
	}
	return fmt.Sprintf("the content of the evidence is erased after %s", to)
}

var contact = regexp.MustCompile(`(?:https?://|www\.|[^\s<>"'(),;:@]+@)[^\s<>"'(),;]*[^\s<>"'(),;.:!?]`)

func contactsIn(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(contact.FindAllString(strings.ToLower(text), -1))))
}
