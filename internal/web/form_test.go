package web

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/internal/display"
)

func TestMoneyIsReadAsPeopleTypeIt(t *testing.T) {
	const refused = "refused"
	for typed, want := range map[string]string{
		"$1.50": "$1.50", " 2 ": "$2.00", "$ .5": "$0.50", "1,000.25": "$1,000.25", "0.000001": "$0.000001", "": "$0.00",
		"1,50": refused, "0,500": refused, "0": refused, "-1": refused, "$": refused, "NaN": refused, "1e3": refused, "1000001": refused,
	} {
		r := &request{Request: &http.Request{PostForm: url.Values{"cost": {typed}}}}
		got := refused
		if amount, err := r.dollars("cost"); err == nil {
			got = display.ExactDollars(amount)
		}
		assert.Equal(t, want, got, typed)
	}
}
