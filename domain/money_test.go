package domain_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func payment(amount string) domain.Action {
	return domain.Action{Class: domain.ClassFinancial, Amount: "euros", Arguments: []byte(`{"euros": ` + amount + `}`)}
}

func moneyGrant(each, total domain.Money, period time.Duration) domain.Grant {
	return domain.Grant{GrantTerms: domain.GrantTerms{MoneyLimits: domain.MoneyLimits{Amount: "euros", MaxAmount: each, MaxTotal: total, Period: domain.Duration(period)}}}
}

func TestOnlyAPlainAmountWithinTheCapIsAllowed(t *testing.T) {
	grant := moneyGrant(12.5, 100, 0)
	for amount, allowed := range map[string]bool{`12.5`: true, `"12.50"`: true, `0.01`: true,
		`12.51`: false, `0`: false, `-5`: false, `"1,200"`: false, `"1e1"`: false, `"NaN"`: false, `" 5"`: false, `null`: false, `[5]`: false, `true`: false, `0.00001`: false, `5, "Euros": 5000`: false} {
		assert.Equal(t, allowed, grant.Overdraft(payment(amount), time.Time{}) == "", amount)
	}
	assert.NotEmpty(t, domain.Grant{}.Overdraft(payment("1"), time.Time{}), "a grant with no limits covers no payment")
}

func TestTotalIsExactAndHoldsInEveryPeriod(t *testing.T) {
	now := time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)
	cents := moneyGrant(0.2, 0.3, 0)
	cents.Use(payment("0.1"), now)
	require.Empty(t, cents.Overdraft(payment("0.2"), now))
	cents.Use(payment("0.2"), now)
	assert.Equal(t, "its amount is 0.01, and 0.3 of the grant's total of 0.3 is spent", cents.Overdraft(payment("0.01"), now.AddDate(0, 6, 0)))

	daily := moneyGrant(1, 500, domain.Day)
	var paid []time.Time
	for range 5 * 24 * 60 {
		if now = now.Add(time.Minute); daily.Overdraft(payment("1"), now) == "" {
			daily.Use(payment("1"), now)
			paid = append(paid, now)
		}
		require.LessOrEqual(t, len(daily.Spending), 102)
	}
	assert.Len(t, paid, 5*500)
	for i := 500; i < len(paid); i++ {
		require.GreaterOrEqual(t, paid[i].Sub(paid[i-500]), domain.Day)
	}
}
