package runstate

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// committedUsage is what the run has spent, and what its open children may.
func committedUsage(run domain.Run) domain.Usage { return run.Usage.Plus(run.Lent) }

// budgetAllowsStep reports whether the budget allows another step, and pauses the run if not, unless a child may yet give some back.
func (s *RunState) budgetAllowsStep() bool {
	spent := committedUsage(*s.Run).Exhausts(s.Run.Budget)
	if spent && s.Run.Progress.Children == 0 {
		s.pause(domain.System, domain.PauseBudget)
	}
	return !spent
}

func (s *RunState) budgetSpent() *domain.Error {
	run := s.Run
	used := fmt.Sprintf("%d of %d steps and %d of %d tokens", run.Usage.Steps, run.Budget.Steps, run.Usage.Tokens, run.Budget.Tokens)
	if run.Budget.CostUSD > 0 {
		used += fmt.Sprintf(" ($%v of $%v)", run.Usage.CostUSD, run.Budget.CostUSD)
	}
	return domain.Errorf(domain.CodeBudgetExhausted, "the run has used %s, and its budget has no room for the next step; "+
		"the owner can resume it with a higher one, such as %s", used, run.RaisedBudget())
}

// leastOutputTokens is the fewest tokens that a budget must leave for a reply. With fewer, the run pauses.
const leastOutputTokens = 1024

// inputBound is the most tokens that a request can be. No token is shorter than a byte,
// and what the same model has already counted needs no guess.
func inputBound(meter domain.Meter, model domain.ModelSpec, projection domain.Projection) int {
	bound := projection.Bytes
	grown := max(meter.From, 1) == max(projection.Included.From, 1) && meter.PicturesFrom == projection.PicturesFrom && projection.Bytes >= meter.Bytes
	if meter.Model == model.Name && meter.Tokens > 0 && grown {
		bound = meter.Tokens + projection.Bytes - meter.Bytes
	}
	return min(bound, model.ContextTokens)
}

func costBound(model domain.ModelSpec, input, output int) domain.Amount {
	return domain.Amount{Tokens: input + output, CostUSD: max(model.Cost(domain.ModelUsage{Input: input, Output: output}), model.Cost(domain.ModelUsage{CacheWrite: input, Output: output}))}
}

// Reserve sets aside the most that a model call can use, and returns the length to which its reply must keep.
// If the budget has no room, it pauses the run and returns zero. If the owner's limits have none, the error says until when.
func (s *RunState) Reserve(lease Lease, model domain.ModelSpec, route domain.Route, limits policy.Limits, spent []policy.Spending) (maxOutput int, err error) {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return 0, err
	}
	run := s.Run
	input := inputBound(run.Progress.Meter, model, route.Projection)
	fitsLimits := func(amount domain.Amount) bool {
		return amount.Within(limits.PerWindow) && amount.Within(limits.PerWeek)
	}
	maxOutput = sort.Search(model.MaxOutputTokens, func(shorter int) bool {
		amount := costBound(model, input, shorter+1)
		return !fitsLimits(amount) || !committedUsage(*run).Amount().Plus(amount).Within(run.Budget.Amount())
	})
	if least := min(leastOutputTokens, model.MaxOutputTokens); maxOutput < least {
		need := costBound(model, input, least)
		if !fitsLimits(need) {
			return 0, domain.Errorf(domain.CodeRefused, "one turn can take %d tokens ($%.4f), which is more than your whole usage limit; raise it under limits in the config", need.Tokens, need.CostUSD)
		}
		run.Needs = &need
		s.cancelAttempt(step, s.budgetSpent())
		s.pause(domain.System, domain.PauseBudget)
		return 0, nil
	}
	route.Reserved = costBound(model, input, maxOutput)
	if wait := waitForLimits(limits, spent, route.Reserved, s.Now); wait != nil {
		return 0, wait
	}
	attempt := &step.Attempts[lease.Fence-1]
	attempt.Routes, run.Model = append(attempt.Routes, route), model.Name
	s.Charges = append(s.Charges, Charge{lease, len(attempt.Routes), route.Reserved, true})
	s.record(domain.System, domain.EventModelRouted, stepData(step), &domain.EventContent{Route: &route})
	return maxOutput, nil
}

// Charge is what one route of one attempt has cost, or may cost.
type Charge struct {
	Lease
	Route int
	domain.Amount
	InFlight bool
}

// ReleaseReservation closes a model call that gave no reply. If it had begun, it may be billed, so the reservation is charged.
func (s *RunState) ReleaseReservation(lease Lease, began bool, cause *domain.Error) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	if route := openRoute(step); route != nil {
		var amount domain.Amount
		if began {
			amount = route.Reserved
		}
		s.charge(step, amount)
		s.record(domain.System, domain.EventModelFailed, stepData(step), errorContent(cause))
	}
	return nil
}

// AssumeDense makes the next projection count a token for each byte, after a model found this one too long.
// It reports false if that was assumed already.
func (s *RunState) AssumeDense(route domain.Route) bool {
	meter := &s.Run.Progress.Meter
	if meter.Model == route.Model && meter.Tokens >= meter.Bytes {
		return false
	}
	*meter = domain.Meter{Model: route.Model, Bytes: route.Projection.Bytes, Tokens: route.Projection.Bytes, From: route.Projection.Included.From, PicturesFrom: meter.PicturesFrom}
	return true
}

// DropReasoning leaves the reasoning of all turns so far out of later requests, after a provider has refused it.
func (s *RunState) DropReasoning() { s.Run.Progress.ReasoningFrom = s.Run.Progress.Messages + 1 }

// LookUpTools leaves the tools that are not built in out of later requests, after a provider has refused one of them.
func (s *RunState) LookUpTools() { s.Run.Progress.LooksUpTools = true }

// KeepSight keeps for the run's later requests what an attempt has found out about the pictures that a model's server takes.
func (s *RunState) KeepSight(model string, sight domain.Sight) {
	if s.Run.Progress.Sights == nil {
		s.Run.Progress.Sights = map[string]domain.Sight{}
	}
	s.Run.Progress.Sights[model] = sight
}

func openRoute(step *domain.Step) *domain.Route {
	if len(step.Attempts) == 0 {
		return nil
	}
	routes := step.Attempts[len(step.Attempts)-1].Routes
	if len(routes) == 0 || routes[len(routes)-1].Charged != nil {
		return nil
	}
	return &routes[len(routes)-1]
}

func (s *RunState) charge(step *domain.Step, amount domain.Amount) {
	total := s.Run.Usage.Amount().Plus(amount)
	s.Run.Usage.Tokens, s.Run.Usage.CostUSD, s.charged = total.Tokens, total.CostUSD, s.charged.Plus(amount)
	if route := openRoute(step); route != nil {
		route.Charged = &amount
		fence := len(step.Attempts)
		s.Charges = append(s.Charges, Charge{Lease{s.Run.ID, step.Number, fence}, len(step.Attempts[fence-1].Routes), amount, false})
	}
}

// waitForLimits returns nil if the limits have room for an amount now, or else says when they will. The spending is oldest first.
func waitForLimits(limits policy.Limits, spent []policy.Spending, wanted domain.Amount, now time.Time) *domain.Error {
	var wait *domain.Error
	for _, allowance := range limits.Usage(spent, now).Allowances {
		need := allowance.Used.Plus(wanted)
		for _, spending := range spent {
			freed := spending.At.Add(time.Duration(allowance.Span))
			if need.Within(allowance.Limit) || !freed.After(now) {
				continue
			}
			need = need.Minus(spending.Amount)
			if wait == nil || freed.After(wait.RetryAt) {
				wait = domain.Errorf(domain.CodeRateLimited, "your usage limit for %s is reached; the run goes on at %s", allowance.Span, freed.Format(time.RFC3339))
				wait.RetryAt = freed
			}
		}
	}
	// A call in flight will most likely use less than it reserved, so it is worth looking again soon.
	if wait != nil && slices.ContainsFunc(spent, func(spending policy.Spending) bool { return spending.InFlight }) {
		return domain.Errorf(domain.CodeRateLimited, "what is left of your usage limit is reserved by another run's turn")
	}
	return wait
}
