package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func TestAChildNeverGetsMoreThanItsParentHasFree(t *testing.T) {
	t.Parallel()
	offer := domain.Offer{Models: []domain.ModelSpec{{Name: "main", Price: &domain.Price{}}}}
	amount := func(t *rapid.T, name string, least int) domain.Usage {
		draw := rapid.IntRange(least, 6)
		return domain.Usage{Steps: draw.Draw(t, name+" steps"), Tokens: draw.Draw(t, name+" tokens"), CostUSD: domain.USD(rapid.IntRange(0, 6).Draw(t, name+" cost"))}
	}
	rapid.Check(t, func(t *rapid.T) {
		s := newHarness(t, domain.DriverExternal, domain.Budget{}).load()
		run := s.Run
		run.Budget, run.Usage, run.Lent = domain.Budget(amount(t, "budget", 1)), amount(t, "used", 0), amount(t, "lent", 0)
		run.Budget.Steps, run.Budget.Tokens, run.Budget.CostUSD = 3*run.Budget.Steps, 3*run.Budget.Tokens, 3*run.Budget.CostUSD
		child, err := s.NewChild("call", runstate.DelegateRequest{Budget: domain.Budget(amount(t, "asked", 0))}, domain.WorkItem{}, offer)
		if err != nil {
			require.Equal(t, domain.CodeExceedsParent, domain.CodeOf(err), err)
			return
		}
		got := child.Budget
		require.Positive(t, min(got.Steps, got.Tokens), "zero would be no bound")
		require.LessOrEqual(t, got.Steps+run.Usage.Steps+run.Lent.Steps, run.Budget.Steps)
		require.LessOrEqual(t, got.Tokens+run.Usage.Tokens+run.Lent.Tokens, run.Budget.Tokens)
		if run.Budget.CostUSD > 0 {
			require.Positive(t, float64(got.CostUSD))
			require.LessOrEqual(t, float64(got.CostUSD+run.Usage.CostUSD+run.Lent.CostUSD), float64(run.Budget.CostUSD))
		}
	})
}

func TestAChildGetsNoToolThatItsParentLacks(t *testing.T) {
	t.Parallel()
	s := agent(t).load()
	s.Run.Tools = []domain.ToolName{domain.ToolDelegate, domain.ToolMailRead}
	delegate := func(tool domain.ToolName) error {
		_, err := s.NewChild("call", runstate.DelegateRequest{Tools: []domain.ToolName{tool}}, domain.WorkItem{}, domain.Offer{Models: []domain.ModelSpec{{Name: "main"}}})
		return err
	}
	require.NoError(t, delegate(domain.ToolMailRead))
	require.Equal(t, domain.CodeToolNotAllowed, domain.CodeOf(delegate(domain.ToolMailSend)))
}
