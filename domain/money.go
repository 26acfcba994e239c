package domain

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Money is an amount in the unit of a financial tool's argument, such as cents. Sums of it are exact, so 0.1 and 0.2 make 0.3.
type Money float64

func (m Money) String() string { return strconv.FormatFloat(float64(m), 'f', -1, 64) }

func (m Money) exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(m.String()) // Its own digits always parse.
	return exact
}

// plainAmount has no more digits than Money holds exactly.
var plainAmount = regexp.MustCompile(`^\d{1,11}(\.\d{1,4})?$`)

// ParseMoney reads an amount above zero. It takes no separator but a point, since 1,200 is two different amounts in two countries.
func ParseMoney(field, text string) (Money, error) {
	amount, _ := strconv.ParseFloat(text, 64)
	if !plainAmount.MatchString(text) || amount == 0 {
		return 0, Invalidf(field, "must be a number above zero, such as 500 or 12.50, with at most 11 digits and 4 decimals")
	}
	return Money(amount), nil
}

// Pays returns the amount of an action whose tool names one. It is a number, or a number in text.
func (a Action) Pays() (Money, error) {
	fields := a.Fields()
	for name := range fields {
		// Many programs read a name in any letter case, and could pay the other amount.
		if name != a.Amount && strings.EqualFold(name, a.Amount) {
			return 0, Invalidf("arguments."+a.Amount, "is given twice, in different letter case")
		}
	}
	text := string(fields[a.Amount])
	_ = json.Unmarshal([]byte(text), &text) // A number stays as it is written.
	return ParseMoney("arguments."+a.Amount, text)
}

// Grantable reports whether any grant can stand in for the approval of an action.
func (a Action) Grantable() bool { return a.Class.Grantable() || a.Amount != "" }

// MoneyLimits bound a grant for a financial tool.
type MoneyLimits struct {
	Amount    string   `json:"amount,omitempty" doc:"The argument that holds the amount. Default: the one that the tool names."`
	MaxAmount Money    `json:"max_amount,omitempty" doc:"For a financial tool: the most that one call may be for, in the tool's own unit, with at most 11 digits and 4 decimals."`
	MaxTotal  Money    `json:"max_total,omitempty" doc:"For a financial tool: the most that its calls may add up to in any period."`
	Period    Duration `json:"period,omitempty" doc:"A length of time, and no day of the calendar. Default: the grant's whole life."`
}

// Check refuses limits that do not suit a tool with this amount, which is empty if it names none.
func (l MoneyLimits) Check(tool ToolName, amount string) error {
	_, eachErr := ParseMoney("max_amount", l.MaxAmount.String())
	_, totalErr := ParseMoney("max_total", l.MaxTotal.String())
	switch {
	case amount == "" && l != MoneyLimits{}:
		return Invalidf("max_amount", "is only for a financial tool that names its amount, which %s does not", tool)
	case amount == "":
		return nil
	case l.Amount != "" && l.Amount != amount:
		return Invalidf("amount", "the amount of %s is its argument %s", tool, amount)
	case l.MaxAmount == 0:
		return Invalidf("max_amount", "is required, since %s moves money: give the most that one call may be for", tool)
	case l.MaxTotal == 0:
		return Invalidf("max_total", "is required, since %s moves money: give the most that its calls may add up to", tool)
	case eachErr == nil && totalErr == nil && l.MaxTotal < l.MaxAmount:
		return Invalidf("max_total", "must be at least the most for one call")
	default:
		return FirstError(eachErr, totalErr)
	}
}

// AllowsEach reports whether an action is within the limit on one call. So is any that has no amount, under a grant that limits none.
func (l MoneyLimits) AllowsEach(action Action) bool {
	if action.Amount == "" && l.Amount == "" {
		return true
	}
	pays, err := action.Pays()
	return err == nil && action.Amount == l.Amount && pays <= l.MaxAmount
}

// Spending is what a grant covered in a short stretch of time. It counts until a period after the last of those calls.
type Spending struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Sum   *big.Rat  `json:"sum"`
}

func (g Grant) counting(now time.Time) []Spending {
	return slices.DeleteFunc(slices.Clone(g.Spending), func(s Spending) bool { return g.Period > 0 && !now.Before(After(s.Last, g.Period)) })
}

func (g Grant) total(now time.Time) *big.Rat {
	total := new(big.Rat)
	for _, spending := range g.counting(now) {
		total.Add(total, spending.Sum)
	}
	return total
}

// SpentAt returns what counts against the grant's total.
func (g Grant) SpentAt(now time.Time) Money {
	spent, _ := g.total(now).Float64()
	return Money(spent)
}

// Overdraft says why the grant's limits on money do not allow an action now, or returns "".
func (g Grant) Overdraft(action Action, now time.Time) string {
	pays, err := action.Pays()
	switch total := g.total(now); {
	case g.Amount == "" && action.Amount == "":
		return ""
	case err != nil:
		return "its amount is not a plain number above zero"
	case !g.AllowsEach(action):
		return fmt.Sprintf("its amount is %s, and the grant allows %s for one call", pays, g.MaxAmount)
	case total.Add(total, pays.exact()).Cmp(g.MaxTotal.exact()) > 0:
		return fmt.Sprintf("its amount is %s, and %s of the grant's total of %s is spent", pays, g.SpentAt(now), g.MaxTotal)
	default:
		return ""
	}
}

// Use charges the grant for an action that it covers. Calls within a hundredth of a period are kept as one sum, so the record stays small.
func (g *Grant) Use(action Action, now time.Time) {
	const stretches = 100
	g.Uses++
	pays, err := action.Pays()
	if g.Amount == "" || err != nil {
		return
	}
	g.Spending = g.counting(now)
	if last := len(g.Spending) - 1; last >= 0 && (g.Period == 0 || now.Sub(g.Spending[last].First) < time.Duration(g.Period)/stretches) {
		g.Spending[last].Last, g.Spending[last].Sum = now, new(big.Rat).Add(g.Spending[last].Sum, pays.exact())
	} else {
		g.Spending = append(g.Spending, Spending{now, now, pays.exact()})
	}
}
