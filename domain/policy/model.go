package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// Candidates returns the models that a run may use, in the order to try them, and the rest with the reason.
func Candidates(conditions domain.Conditions, models []domain.ModelSpec, budget domain.Budget) (allowed []domain.ModelSpec, passedOver []domain.Passover) {
	for _, model := range models {
		if reason := forbids(conditions, model, budget); reason != "" {
			passedOver = append(passedOver, domain.Passover{Model: model.Name, Reason: reason})
		} else {
			allowed = append(allowed, model)
		}
	}
	slices.SortStableFunc(allowed, func(a, b domain.ModelSpec) int {
		if conditions.Models.Prefer == domain.PreferCheapest {
			return cmp.Compare(weightedPrice(a), weightedPrice(b))
		}
		return slices.Index(conditions.Models.Allow, a.Name) - slices.Index(conditions.Models.Allow, b.Name)
	})
	return allowed, passedOver
}

// weightedPrice weighs input four to one, as an agent's turns mostly read.
func weightedPrice(model domain.ModelSpec) float64 {
	if model.Price == nil {
		return math.Inf(1)
	}
	return float64(4*model.Price.Input + model.Price.Output)
}

func forbids(conditions domain.Conditions, model domain.ModelSpec, budget domain.Budget) string {
	wanted := conditions.Models
	missing := slices.IndexFunc(wanted.Capabilities, func(capability string) bool { return !slices.Contains(model.Capabilities, capability) })
	switch {
	case len(wanted.Allow) > 0 && !slices.Contains(wanted.Allow, model.Name):
		return "the contract does not list it"
	case conditions.Classification.Above(cmp.Or(model.Classification, domain.Internal)):
		return fmt.Sprintf("it may not be sent %s data", conditions.Classification)
	case len(wanted.Regions) > 0 && !slices.Contains(wanted.Regions, model.Region):
		return "it is not in " + strings.Join(wanted.Regions, " or ")
	case missing >= 0:
		return "it lacks the capability " + wanted.Capabilities[missing]
	case model.ContextTokens < wanted.MinContextTokens:
		return fmt.Sprintf("its window is %d tokens", model.ContextTokens)
	case model.Price == nil && (wanted.MaxPrice > 0 || budget.CostUSD > 0):
		return "it has no price in the config or the catalogue, and the run is bounded in money"
	case wanted.MaxPrice > 0 && max(model.Price.Input, model.Price.Output) > wanted.MaxPrice:
		return "it costs more than max_price"
	default:
		return ""
	}
}

// NoModel reports that routing found nothing, with each reason.
func NoModel(passedOver []domain.Passover) *domain.Error {
	reasons := make([]string, len(passedOver))
	for i, each := range passedOver {
		reasons[i] = each.Model + ": " + each.Reason
	}
	if len(reasons) == 0 {
		return &domain.Error{Code: domain.CodeNoModel, Field: "driver", Message: "the agent driver needs a model and the server has none: " +
			"an admin can add one in the browser, under Settings, or start the server with --model NAME"}
	}
	return &domain.Error{Code: domain.CodeNoModel, Field: "models", Message: "no model suits this run. " + strings.Join(reasons, "; ")}
}

// Week is the longer of the two spans over which an owner's use is limited.
const Week = 7 * domain.Day

const defaultWindow = domain.Duration(5 * time.Hour)

// Limits bound each owner's model use across all their runs, over two rolling spans.
type Limits struct {
	// Window is the shorter span, at most a week. Default: [defaultWindow].
	Window domain.Duration `json:"window,omitempty"`
	// PerWindow is the limit for that span. Default: none.
	PerWindow domain.Amount `json:"per_window,omitzero"`
	// PerWeek is the limit for a week. One in money needs a price for every model. Default: none.
	PerWeek domain.Amount `json:"per_week,omitzero"`
}

// Check refuses limits that make no sense.
func (l Limits) Check() error {
	switch {
	case time.Duration(l.Window) > Week:
		return domain.Invalidf("limits.window", "must be at most 7d")
	case min(l.PerWindow.Tokens, l.PerWeek.Tokens) < 0 || !(min(l.PerWindow.CostUSD, l.PerWeek.CostUSD) >= 0):
		return domain.Invalidf("limits", "tokens and cost_usd must be above zero")
	default:
		return nil
	}
}

// CheckPrices refuses a limit in money that some model would escape.
func (l Limits) CheckPrices(models []domain.ModelSpec) error {
	for _, model := range models {
		if model.Price == nil && l.PerWindow.CostUSD+l.PerWeek.CostUSD > 0 {
			return domain.Invalidf("limits", "a limit in cost_usd needs a price for every model, and %q has none", model.Name)
		}
	}
	return nil
}

// Spending is one model call's use. Until the call has ended, it is what was reserved.
type Spending struct {
	At time.Time
	domain.Amount
	InFlight bool
}

func (l Limits) spans() []domain.Allowance {
	return []domain.Allowance{{Span: cmp.Or(l.Window, defaultWindow), Limit: l.PerWindow}, {Span: domain.Duration(Week), Limit: l.PerWeek}}
}

// Any reports whether there is any limit.
func (l Limits) Any() bool { return l.PerWindow != domain.Amount{} || l.PerWeek != domain.Amount{} }

// Usage sums the last week's spending.
func (l Limits) Usage(spent []Spending, now time.Time) domain.OwnerUsage {
	allowances := l.spans()
	for i := range allowances {
		a := &allowances[i]
		for _, spending := range spent {
			if now.Sub(spending.At) < time.Duration(a.Span) {
				a.Used = a.Used.Plus(spending.Amount)
			}
		}
		left := a.Limit.Minus(a.Used)
		a.Left = domain.Amount{Tokens: max(left.Tokens, 0), CostUSD: max(left.CostUSD, 0)}
	}
	return domain.OwnerUsage{Allowances: allowances}
}
