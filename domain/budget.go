package domain

import (
	"cmp"
	"fmt"
	"math"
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

func (b Budget) amount() Amount { return Amount{b.Tokens, b.CostUSD} }

// Exceeds reports whether b allows anything that the ceiling does not.
func (b Budget) Exceeds(ceiling Budget) bool {
	return b.Steps > ceiling.Steps || !b.amount().Within(ceiling.amount()) || (b.CostUSD == 0 && ceiling.CostUSD > 0)
}

// Usage is what a run has spent.
type Usage struct {
	Steps   int `json:"steps"`
	Tokens  int `json:"tokens"`
	CostUSD USD `json:"cost_usd"`
}

func (u Usage) amount() Amount { return Amount{u.Tokens, u.CostUSD} }

func (u Usage) exhausts(b Budget) bool {
	return u.Steps >= b.Steps || u.Tokens >= b.Tokens || (b.CostUSD > 0 && u.CostUSD >= b.CostUSD)
}

// Raised returns a budget with which a run that has spent its own can go on: what is short is doubled.
func (r Run) Raised() Budget {
	budget, need := r.Budget, r.Usage.amount().Plus(*cmp.Or(r.Needs, &Amount{}))
	if need.Tokens >= budget.Tokens {
		budget.Tokens = min(2*need.Tokens, MaxTokens)
	}
	if budget.CostUSD > 0 && need.CostUSD >= budget.CostUSD {
		budget.CostUSD = min(USD(math.Ceil(float64(need.CostUSD)*200)/100), MaxCostUSD)
	}
	if r.Usage.Steps >= budget.Steps || budget == r.Budget {
		budget.Steps = min(2*budget.Steps, MaxSteps)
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
