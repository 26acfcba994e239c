package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// openShop serves the examples' refund with its amount named. It returns a program's token, and a function by which that
// program refunds an order without waiting for the owner.
func openShop(t *testing.T) (*site, domain.TokenID, func(order string, cents int) error) {
	s := newSite(t, setup{config: strings.Replace(shopTools(t), "# amount: cents", "amount: cents", 1)})
	token := must(s.api.CreateToken(t.Context(), domain.TokenRequest{Name: "shop"}))(t)
	return s, token.ID, func(order string, cents int) error {
		return errorOf(client.Govern(t.Context(), client.New(s.url, token.Secret),
			client.Governed[payment]{Tool: "refund", Key: order, Arguments: payment{order, cents}, NoWait: true},
			func(context.Context, payment) (bool, error) { return true, nil }))
	}
}

func TestCLIGrantsMoney(t *testing.T) {
	t.Parallel()
	s, token, refund := openShop(t)
	create := func(flags ...string) *process {
		return s.cli(append([]string{"grant", "create", "refund"}, flags...)...)
	}
	limited := func(flags ...string) *process {
		return create(append(flags, "--max-amount", "500", "--max-total", "1000", "--period", "1d")...)
	}
	require.ErrorIs(t, refund("A1", 400), client.ErrPending)
	assert.Contains(t, create().ends(1), "--max-amount and --max-total")
	assert.Contains(t, create("--period", "1d").ends(1), "--max-amount is required")
	assert.Contains(t, create("--max-amount", "500").ends(1), "--max-total is required")
	assert.Regexp(t, `(?s)no agent token.*covered 0 of 1.*Another 1 fit, but came from an agent token`, limited("--preview").ends(0))

	given := limited("--holder", string(token)).enter("y").ends(0)
	assert.Regexp(t, `(?s)cents up to 500 each and 1000 in any 24 hours.*covered 1 of 1.*cents: 400, order: A1`, given)
	assert.NotContains(t, given, "Discloses")
	require.NoError(t, refund("A2", 500))
	require.ErrorIs(t, refund("A3", 501), client.ErrPending)
	require.NoError(t, refund("A4", 400))
	require.ErrorIs(t, refund("A5", 101), client.ErrPending)
	assert.Regexp(t, `(?s)its amount is 501, and the grant allows 500.*its amount is 101, and 900 of the grant's total of 1000 is spent.*Nothing else waits`,
		s.cli("approve").enter("n", "", "n", "", "n", "").ends(0))
}

func TestGrantForMoneyInTheBrowser(t *testing.T) {
	t.Parallel()
	s, _, refund := openShop(t)
	require.ErrorIs(t, refund("A1", 400), client.ErrPending)
	b := s.signedIn()
	b.open("/grants/new?tool=refund")
	b.sees("Limit for one call (cents)")
	assert.Equal(t, "Every run", b.read(`[...document.querySelector("[name=scope]").options].map(o => o.text).join()`), "a single call's run and task are no scope")
	b.fill("max_amount", "500")
	b.fill("max_total", "600\n")
	b.sees("Another 1 fit, but came from an agent token")
	b.choose("holder", "The agent token “shop”")
	b.click("Preview")
	b.sees("covered 1 of 1")
	assert.NotContains(t, b.text(), "What it can give away")
	b.inspect("grant-money")
	b.click("Save grant")
	b.id("grt_")

	require.NoError(t, refund("A2", 500))
	require.ErrorIs(t, refund("A3", 101), client.ErrPending)
	b.open("/grants/" + b.id("grt_"))
	b.sees("500 of 600")
}
