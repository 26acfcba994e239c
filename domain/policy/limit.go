package policy

import (
	"cmp"
	"time"

	"github.com/countersign/countersign/domain"
)

// Week is the longer of the two spans over which an owner's use is limited.
const Week = 7 * domain.Day

const defaultWindow = domain.Duration(5 * time.Hour)

// Limits bound each owner's model use across all their runs, over two rolling spans.
type Limits struct {
	Window    domain.Duration `json:"window,omitempty"`
	PerWindow domain.Amount   `json:"per_window,omitzero"`
	PerWeek   domain.Amount   `json:"per_week,omitzero"`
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
