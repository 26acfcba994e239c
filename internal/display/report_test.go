package display_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func TestUnpricedTokensAreNotCalledFree(t *testing.T) {
	t.Parallel()
	var report domain.RunReport
	report.Spent.Tokens = 1200
	assert.Contains(t, display.Report(report), display.Fact{Label: "Cost", Words: "1,200 tokens"})
	report.Spent.CostUSD = 2
	assert.Contains(t, display.Report(report), display.Fact{Label: "Cost", Words: "1,200 tokens, $2.00"})
}
