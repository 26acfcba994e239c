package domain

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// The largest budget that can be asked for. The tags below repeat these.
const (
	MaxSteps   = 1_000_000
	MaxTokens  = 1_000_000_000_000
	MaxCostUSD = 1_000_000
)

// Budget bounds a run. In a request, a zero leaves that bound as it is.
type Budget struct {
	Steps   int `json:"steps,omitempty" minimum:"1" maximum:"1000000"`
	Tokens  int `json:"tokens,omitempty" minimum:"1" maximum:"1000000000000"`
	CostUSD USD `json:"cost_usd,omitempty" exclusiveMinimum:"0" maximum:"1000000" doc:"Default: no bound. With one, only models that have a price are used."`
}

// Amount returns the bounds on model use, without the steps.
func (b Budget) Amount() Amount { return Amount{b.Tokens, b.CostUSD} }

// Exceeds reports whether b allows anything that the ceiling does not.
func (b Budget) Exceeds(ceiling Budget) bool {
	return b.Steps > ceiling.Steps || !b.Amount().Within(ceiling.Amount()) || (b.CostUSD == 0 && ceiling.CostUSD > 0)
}

// Usage is what a run has spent.
type Usage struct {
	Steps   int `json:"steps"`
	Tokens  int `json:"tokens"`
	CostUSD USD `json:"cost_usd"`
}

// Amount returns the model use, without the steps.
func (u Usage) Amount() Amount { return Amount{u.Tokens, u.CostUSD} }

// Exhausts reports whether the usage has reached any of a budget's bounds.
func (u Usage) Exhausts(b Budget) bool {
	return u.Steps >= b.Steps || u.Tokens >= b.Tokens || (b.CostUSD > 0 && u.CostUSD >= b.CostUSD)
}

// RaisedBudget returns a budget with which a run that has spent its own can go on: what is short is doubled.
// If a script needs more steps than that, it gets them, with some to spare for what follows it.
func (r Run) RaisedBudget() Budget {
	budget, need := r.Budget, r.Usage.Amount().Plus(*cmp.Or(r.Needs, &Amount{}))
	if need.Tokens >= budget.Tokens {
		budget.Tokens = min(2*need.Tokens, MaxTokens)
	}
	if budget.CostUSD > 0 && need.CostUSD >= budget.CostUSD {
		budget.CostUSD = min(USD(math.Ceil(float64(need.CostUSD)*200)/100), MaxCostUSD)
	}
	if r.Usage.Steps >= budget.Steps || budget == r.Budget {
		budget.Steps = min(max(2*budget.Steps, r.StepsNeeded+r.StepsNeeded/10), MaxSteps)
	}
	return budget
}

// Or fills the bounds that b leaves out.
func (b Budget) Or(fallback Budget) Budget {
	return Budget{Steps: cmp.Or(b.Steps, fallback.Steps), Tokens: cmp.Or(b.Tokens, fallback.Tokens), CostUSD: cmp.Or(b.CostUSD, fallback.CostUSD)}
}

// DefaultBudget is enough for a few hundred mails.
var DefaultBudget = Budget{Steps: 1000, Tokens: 5_000_000}

func (b Budget) String() string {
	if b.CostUSD == 0 {
		return fmt.Sprintf("%d steps and %d tokens", b.Steps, b.Tokens)
	}
	return fmt.Sprintf("%d steps, %d tokens and $%v", b.Steps, b.Tokens, b.CostUSD)
}

// Plus adds two usages.
func (u Usage) Plus(other Usage) Usage {
	amount := u.Amount().Plus(other.Amount())
	return Usage{u.Steps + other.Steps, amount.Tokens, amount.CostUSD}
}

// Minus subtracts a usage. No field goes below zero.
func (u Usage) Minus(other Usage) Usage {
	left := u.Plus(Usage{-other.Steps, -other.Tokens, -other.CostUSD})
	return Usage{max(left.Steps, 0), max(left.Tokens, 0), max(left.CostUSD, 0)}
}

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

// CheckPrices refuses a limit in money that some model would escape.
func (l Limits) CheckPrices(models []ModelSpec) error {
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

// Any reports whether there is any limit.
func (l Limits) Any() bool { return l.PerWindow != Amount{} || l.PerWeek != Amount{} }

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
