package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// Candidates returns the models that a run may use, in the order to try them, and the rest with the reason.
func Candidates(c domain.Conditions, models []domain.ModelSpec, budget domain.Budget) (allowed []domain.ModelSpec, passedOver []domain.Passover) {
	for _, model := range models {
		if reason := forbids(c, model, budget); reason != "" {
			passedOver = append(passedOver, domain.Passover{Model: model.Name, Reason: reason})
		} else {
			allowed = append(allowed, model)
		}
	}
	slices.SortStableFunc(allowed, func(a, b domain.ModelSpec) int {
		if c.Models.Prefer == domain.PreferCheapest {
			return cmp.Compare(weightedPrice(a), weightedPrice(b))
		}
		return slices.Index(c.Models.Allow, a.Name) - slices.Index(c.Models.Allow, b.Name)
	})
	return allowed, passedOver
}

// weightedPrice weighs input four to one, as an agent's turns mostly read.
func weightedPrice(m domain.ModelSpec) float64 {
	if m.Price == nil {
		return math.Inf(1)
	}
	return float64(4*m.Price.Input + m.Price.Output)
}

func forbids(c domain.Conditions, model domain.ModelSpec, budget domain.Budget) string {
	wanted := c.Models
	missing := slices.IndexFunc(wanted.Capabilities, func(capability string) bool { return !slices.Contains(model.Capabilities, capability) })
	switch {
	case len(wanted.Allow) > 0 && !slices.Contains(wanted.Allow, model.Name):
		return "the contract does not list it"
	case c.Classification.Above(cmp.Or(model.Classification, domain.Internal)):
		return fmt.Sprintf("it may not be sent %s data", c.Classification)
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
			"set OPENAI_API_KEY and start it with --model NAME, or list one under models in countersign.yaml"}
	}
	return &domain.Error{Code: domain.CodeNoModel, Field: "models", Message: "no model suits this run. " + strings.Join(reasons, "; ")}
}
