package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

var fleet = []domain.ModelSpec{
	{Name: "large", ContextTokens: 200_000, Price: &domain.Price{Input: 5, Output: 25}, Region: "us", Capabilities: []string{"reasoning"}},
	{Name: "cheap", ContextTokens: 32_000, Price: &domain.Price{Input: 1, Output: 2}, Region: "eu", Classification: domain.Confidential},
	{Name: "local", ContextTokens: 8000, Classification: domain.Restricted},
}

func TestRoutingKeepsToTheContract(t *testing.T) {
	t.Parallel()
	models := func(wanted domain.ModelConstraints) domain.Conditions { return domain.Conditions{Models: wanted} }
	for _, c := range []struct {
		conditions domain.Conditions
		budget     domain.Budget
		want       []string
	}{
		{want: []string{"large", "cheap", "local"}},
		{conditions: models(domain.ModelConstraints{Allow: []string{"local", "large"}}), want: []string{"local", "large"}},
		{conditions: models(domain.ModelConstraints{Prefer: domain.PreferCheapest}), want: []string{"cheap", "large", "local"}},
		{conditions: models(domain.ModelConstraints{Regions: []string{"eu"}}), want: []string{"cheap"}},
		{conditions: models(domain.ModelConstraints{Capabilities: []string{"reasoning"}}), want: []string{"large"}},
		{conditions: models(domain.ModelConstraints{MinContextTokens: 10_000}), want: []string{"large", "cheap"}},
		{conditions: models(domain.ModelConstraints{MaxPrice: 10}), want: []string{"cheap"}},
		{conditions: domain.Conditions{Classification: domain.Confidential}, want: []string{"cheap", "local"}},
		{conditions: domain.Conditions{Classification: domain.Restricted}, want: []string{"local"}},
		{budget: domain.Budget{CostUSD: 1}, want: []string{"large", "cheap"}},
	} {
		allowed, passedOver := policy.Candidates(c.conditions, fleet, c.budget)
		assert.Equal(t, c.want, domain.Offer{Models: allowed}.ModelNames(), "%+v", c)
		assert.Len(t, passedOver, len(fleet)-len(allowed))
	}
}

func TestUsageRolls(t *testing.T) {
	t.Parallel()
	limits := policy.Limits{PerWindow: domain.Amount{Tokens: 100}, PerWeek: domain.Amount{CostUSD: 1}}
	usage := limits.Usage([]policy.Spending{
		{At: start.Add(-6 * time.Hour), Amount: domain.Amount{Tokens: 70, CostUSD: 0.1}},
		{At: start.Add(-time.Hour), Amount: domain.Amount{Tokens: 40, CostUSD: 0.2}},
	}, start)
	assert.Equal(t, 60, usage.Allowances[0].Left.Tokens)
	assert.Equal(t, domain.Amount{Tokens: 110, CostUSD: 0.3}, usage.Allowances[1].Used)
	assert.Equal(t, domain.Amount{CostUSD: 0.7}, usage.Allowances[1].Left)
	assert.ErrorContains(t, limits.CheckPrices(fleet), `"local" has none`)
}
