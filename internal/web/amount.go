package web

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// money takes a comma only between thousands, so that "1,50" is refused and not read as 150.
var money = regexp.MustCompile(`^\$? *(([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d{1,6})?)$`)

// dollars reads an amount of money, such as "$1.50". An empty field is zero.
func (r *request) dollars(name string) (domain.USD, error) {
	typed := r.line(name)
	if typed == "" {
		return 0, nil
	}
	if parts := money.FindStringSubmatch(typed); parts != nil {
		if amount, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], ",", ""), 64); err == nil && amount > 0 && amount <= domain.MaxCostUSD {
			return domain.USD(amount), nil
		}
	}
	return 0, domain.Invalidf(name, "must be an amount such as $1.50, above zero and at most %s", display.Dollars(domain.MaxCostUSD))
}

func count(number int) string { return humanize.Comma(int64(number)) }

// ifSet writes a value, or nothing for a zero, which in a request means that it is left out.
func ifSet[Value comparable](value Value, write func(Value) string) string {
	var zero Value
	if value == zero {
		return ""
	}
	return write(value)
}

func tokenWords(tokens int) string { return count(tokens) + " tokens" }

func amountWords(amount domain.Amount) string {
	if amount.CostUSD == 0 {
		return tokenWords(amount.Tokens)
	}
	return tokenWords(amount.Tokens) + " and " + display.Dollars(amount.CostUSD)
}

func priceWords(price *domain.Price) string {
	if price == nil {
		return "Not given"
	}
	return display.ExactDollars(price.Input) + " in, " + display.ExactDollars(price.Output) + " out, " + display.ExactDollars(price.CachedInput) + " cached, for a million tokens"
}

// fraction is for a meter, whose scale is 0 to 1.
func fraction[Number ~int | ~int64 | ~float64](used, most Number) float64 {
	return float64(used) / cmp.Or(float64(most), 1)
}
