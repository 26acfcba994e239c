package domain

import (
	"cmp"
	"slices"
	"time"
)

// Week is the longer of the two spans over which an owner's use is limited.
const Week = 7 * Day

const defaultWindow = Duration(5 * time.Hour)

// Amount is model use. As a limit, a zero field is no limit.
type Amount struct {
	Tokens  int `json:"tokens,omitempty"`
	CostUSD USD `json:"cost_usd,omitempty"`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Tokens + b.Tokens, a.CostUSD.Plus(b.CostUSD)} }

// Minus subtracts an amount.
func (a Amount) Minus(b Amount) Amount { return a.Plus(Amount{-b.Tokens, -b.CostUSD}) }

// Within reports whether the amount keeps to a limit.
func (a Amount) Within(limit Amount) bool {
	return (limit.Tokens == 0 || a.Tokens <= limit.Tokens) && (limit.CostUSD == 0 || a.CostUSD <= limit.CostUSD)
}

// Limits bound each owner's model use across all their runs, over two rolling spans.
type Limits struct {
	Window    Duration `json:"window,omitempty"`
	PerWindow Amount   `json:"per_window,omitzero"`
	PerWeek   Amount   `json:"per_week,omitzero"`
}

// Check refuses limits that make no sense.
func (l Limits) Check() error {
	switch {
	case time.Duration(l.Window) > Week:
		return Invalidf("limits.window", "must be at most 7d")
	case min(l.PerWindow.Tokens, l.PerWeek.Tokens) < 0 || !(min(l.PerWindow.CostUSD, l.PerWeek.CostUSD) >= 0):
		return Invalidf("limits", "tokens and cost_usd must be above zero")
	default:
		return nil
	}
}

// Cover refuses a limit in money that some model would escape.
func (l Limits) Cover(models []ModelSpec) error {
	for _, model := range models {
		if model.Price == nil && l.PerWindow.CostUSD+l.PerWeek.CostUSD > 0 {
			return Invalidf("limits", "a limit in cost_usd needs a price for every model, and %q has none", model.Name)
		}
	}
	return nil
}

// Spending is one model call's use. Until the call has ended, it is what was reserved.
type Spending struct {
	At time.Time
	Amount
	InFlight bool
}

// Allowance is an owner's use over one rolling span.
type Allowance struct {
	Span  Duration `json:"span"`
	Limit Amount   `json:"limit" doc:"A field that is left out has no limit."`
	Used  Amount   `json:"used"`
	Left  Amount   `json:"left" doc:"Only the fields that have a limit mean anything."`
}

// OwnerUsage is the short window, then the week.
type OwnerUsage struct {
	Allowances []Allowance `json:"allowances" nullable:"false"`
}

func (l Limits) spans() []Allowance {
	return []Allowance{{Span: cmp.Or(l.Window, defaultWindow), Limit: l.PerWindow}, {Span: Duration(Week), Limit: l.PerWeek}}
}

// Set reports whether there is any limit.
func (l Limits) Set() bool { return l.PerWindow != Amount{} || l.PerWeek != Amount{} }

// Usage sums the last week's spending.
func (l Limits) Usage(spent []Spending, now time.Time) OwnerUsage {
	allowances := l.spans()
	for i := range allowances {
		a := &allowances[i]
		for _, spending := range spent {
			if now.Sub(spending.At) < time.Duration(a.Span) {
				a.Used = a.Used.Plus(spending.Amount)
			}
		}
		left := a.Limit.Minus(a.Used)
		a.Left = Amount{max(left.Tokens, 0), max(left.CostUSD, 0)}
	}
	return OwnerUsage{allowances}
}

// admit returns nil if the limits have room for an amount now, or else says when they will. The spending is oldest first.
func (l Limits) admit(spent []Spending, wanted Amount, now time.Time) *Error {
	var wait *Error
	for _, allowance := range l.Usage(spent, now).Allowances {
		need := allowance.Used.Plus(wanted)
		for _, spending := range spent {
			freed := spending.At.Add(time.Duration(allowance.Span))
			if need.Within(allowance.Limit) || !freed.After(now) {
				continue
			}
			need = need.Minus(spending.Amount)
			if wait == nil || freed.After(wait.RetryAt) {
				wait = Errorf(CodeRateLimited, "your usage limit for %s is reached; the run goes on at %s", allowance.Span, freed.Format(time.RFC3339))
				wait.RetryAt = freed
			}
		}
	}
	// A call in flight will most likely use less than it reserved, so it is worth looking again soon.
	if wait != nil && slices.ContainsFunc(spent, func(spending Spending) bool { return spending.InFlight }) {
		return Errorf(CodeRateLimited, "what is left of your usage limit is reserved by another run's turn")
	}
	return wait
}
