package display

import (
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
)

// ExactDollars shows the cents, and any fraction of one.
func ExactDollars(amount domain.USD) string {
	whole, fraction, _ := strings.Cut(humanize.Commaf(float64(amount.Plus(0))), ".")
	return "$" + whole + "." + fraction + strings.Repeat("0", max(2-len(fraction), 0))
}

// Dollars drops fractions of a cent once they no longer matter.
func Dollars(amount domain.USD) string {
	if amount >= 0.1 {
		amount = domain.USD(math.Round(float64(amount)*100) / 100)
	}
	return ExactDollars(amount)
}
