package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// modelEntry is one line of a config's models.
func modelEntry(name string, server *fakemodel.Server, rest string) string {
	return fmt.Sprintf("  - {name: %s, base_url: %q, model: fake, api_key_env: MODEL_KEY, %s}\n", name, server.URL, rest)
}

func siteWithModels(t *testing.T, database storetest.Database, config string) *site {
	return newSite(t, setup{database: database, config: config, env: []string{"MODEL_KEY=" + fakemodel.Key}})
}

// spendthrift uses every token that it is allowed, for eight turns. Its input grows, or the agent would take it for cut.
func spendthrift(_ context.Context, request fakemodel.Request) fakemodel.Reply {
	growth := min(200*request.Turn(), request.MaxOutputTokens)
	reply := fakemodel.Reply{Text: "Done.", Usage: &domain.ModelUsage{Input: 2000 + growth, Output: request.MaxOutputTokens - growth}}
	if request.Turn() < 7 {
		reply.Calls = []fakemodel.Call{fakemodel.Use(domain.ToolMailSearch, fields{"query": ""})}
	}
	return reply
}

const priced = "max_output_tokens: 4000, price: {input: 10, output: 50}"

func TestBudgetsAreNeverOvershot(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := siteWithModels(t, database, "models:\n"+modelEntry("main", fakemodel.New(t, spendthrift), priced))
		for _, budget := range []domain.Budget{{Tokens: 17_000}, {CostUSD: 0.6}} {
			run := s.await(s.begin(domain.RunRequest{Driver: domain.DriverAgent, Budget: budget}), domain.RunPaused, domain.PauseBudget)
			spent := domain.Amount{Tokens: run.Usage.Tokens, CostUSD: run.Usage.CostUSD}
			assert.True(t, spent.Within(domain.Amount{Tokens: budget.Tokens, CostUSD: budget.CostUSD}), "%+v of %v", spent, budget)
			assert.Greater(t, spent.Tokens, 12_000, "the last turn is given what is left")
			assert.Equal(t, domain.CodeBudgetExhausted, refusal(s.api.ResumeRun(t.Context(), run.ID, domain.ResumeRequest{})))

			ample := domain.Budget{Tokens: domain.DefaultBudget.Tokens, CostUSD: 10 * budget.CostUSD}
			must(s.api.ResumeRun(t.Context(), run.ID, domain.ResumeRequest{Budget: ample}))(t)
			assert.Equal(t, 15, s.await(run, domain.RunCompleted, "").Usage.Steps, "finished steps are kept")
		}
	})
}

func TestOwnersLimitHoldsAcrossRunsAndLetsThemGoOnLater(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		models := "models:\n" + modelEntry("main", fakemodel.New(t, spendthrift), priced)
		s, ctx := siteWithModels(t, database, models+"limits: {window: 5h, per_window: {tokens: 40000}, per_week: {cost_usd: 100}}\n"), t.Context()
		runs := []domain.Run{s.agent(), s.agent(), s.agent()}
		total := 0
		for _, run := range runs {
			// A run that only waits for another's reservation looks again within moments.
			s.until(run.ID, func() bool {
				steps := s.steps(run)
				return time.Until(steps[len(steps)-1].NotBefore) > time.Hour
			})
			total += s.await(run, domain.RunWaiting, domain.WaitLimit).Usage.Tokens
		}
		window := must(s.api.GetUsage(ctx))(t).Allowances[0]
		assert.Equal(t, total, window.Used.Tokens)
		assert.LessOrEqual(t, total, 40_000)
		assert.Equal(t, 40_000-total, window.Left.Tokens)

		// With a shorter window, what was spent rolls out of it as the runs go.
		s.config = models + "limits: {window: 1s, per_window: {tokens: 40000}}\n"
		s.crash()
		must(s.api.RetryRun(ctx, runs[0].ID))(t)
		assert.Equal(t, 8*6000, s.await(runs[0], domain.RunCompleted, "").Usage.Tokens)
	})
}

func TestFallbackStaysWithinTheContract(t *testing.T) {
	t.Parallel()
	answer := func(text string) *fakemodel.Server {
		return fakemodel.New(t, fakemodel.Turns(fakemodel.Reply{Text: text}))
	}
	down, abroad := fakemodel.New(t, fakemodel.Turns(fakemodel.Reply{Status: http.StatusTooManyRequests, Text: "busy"})), answer("From abroad.")
	s := siteWithModels(t, storetest.SQLite, "models:\n"+modelEntry("first", down, "region: eu, classification: restricted")+modelEntry("abroad", abroad, "region: us")+
		modelEntry("tiny", answer("Too small."), "region: eu, context_tokens: 2048")+modelEntry("spare", answer("From the spare."), "region: eu"))
	begin := func(conditions domain.Conditions) domain.Run {
		return s.begin(domain.RunRequest{Driver: domain.DriverAgent, Conditions: conditions})
	}
	run := s.await(begin(domain.Conditions{Models: domain.ModelConstraints{Regions: []string{"EU"}}}), domain.RunCompleted, "")
	assert.Equal(t, "From the spare.", run.Answer)
	assert.Equal(t, fakemodel.TokensPerTurn, run.Usage.Tokens, "a refused call is not charged")
	routes := s.steps(run)[0].Attempts[0].Routes
	require.Len(t, routes, 2)
	assert.Equal(t, "spare", routes[1].Model)
	assert.Equal(t, []domain.Passover{{Model: "abroad", Reason: "it is not in eu"}, {Model: "first", Reason: "rate_limited"},
		{Model: "tiny", Reason: "its window of 2048 tokens cannot hold the task, the owner's words and the last turn"}}, routes[1].PassedOver)

	s.await(begin(domain.Conditions{Classification: domain.Restricted}), domain.RunWaiting, domain.WaitLimit)
	assert.Empty(t, abroad.Requests())
}

func TestAgentThatRepeatsAFailingCallIsPaused(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
		if news := request.News(); news[len(news)-1] == "The owner says: Give up." {
			return fakemodel.Reply{Text: "Given up."}
		}
		return fakemodel.Calls(fakemodel.Use(domain.ToolMailRead, fields{"id": "absent"}))
	}})
	run := s.await(s.agent(), domain.RunPaused, domain.PauseStepFailed)
	assert.Equal(t, domain.CodeRepeating, run.Error.Code)
	assert.Len(t, s.model.Requests(), runstate.MaxRepeats)
	must(s.api.SteerRun(t.Context(), run.ID, domain.SteerRequest{Message: "Give up."}))(t)
	must(s.api.RetryRun(t.Context(), run.ID))(t)
	assert.Equal(t, "Given up.", s.await(run, domain.RunCompleted, "").Answer)
}

func TestCutOffCallIsNeverMade(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: fakemodel.Turns(
		fakemodel.Reply{Text: "Sending.", Calls: []fakemodel.Call{fakemodel.Use(domain.ToolMailSend, note("Half"))}, FinishReason: "length"}, fakemodel.Reply{Text: "Left it."})})
	run := s.await(s.agent(), domain.RunCompleted, "")
	assert.Empty(t, must(s.api.ListCalls(t.Context(), run.ID).All())(t))
	assert.Contains(t, s.model.Requests()[1].News()[0], "cut off")
}

func TestRunDoesNotSleepOnAReservationThatIsGivenBack(t *testing.T) {
	t.Parallel()
	hold := make(chan struct{})
	s := newSite(t, setup{script: fakemodel.Turns(fakemodel.Reply{Text: "Done.", Hold: hold}), config: "limits: {per_week: {tokens: 20000}}\n"})
	first := s.agent()
	s.until(first.ID, func() bool {
		attempts := s.steps(first)[0].Attempts
		return len(attempts) > 0 && len(attempts[0].Routes) > 0
	})
	second := s.await(s.agent(), domain.RunWaiting, domain.WaitLimit)
	close(hold)
	assert.Equal(t, "Done.", s.await(second, domain.RunCompleted, "").Answer)
}

func TestTextThatIsDenserThanAssumedIsCutShorter(t *testing.T) {
	t.Parallel()
	const window = 16_000
	dense := fakemodel.New(t, func(_ context.Context, request fakemodel.Request) fakemodel.Reply {
		read := fakemodel.Use(domain.ToolDocumentRead, fields{"name": "digits.csv"})
		switch {
		case request.Turn() == 0:
			return fakemodel.Calls(read, read, read)
		case len(whole(request)) > window:
			return fakemodel.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 16000 tokens."}
		default:
			return fakemodel.Reply{Text: "Read."}
		}
	})
	s := siteWithModels(t, storetest.SQLite, "models:\n"+modelEntry("main", dense, fmt.Sprint("max_output_tokens: 1024, context_tokens: ", window)))
	item := s.workItem(domain.DocumentUpload{Name: "digits.csv", Text: new(strings.Repeat("1,", 5000))})
	assert.Equal(t, "Read.", s.await(s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverAgent}), domain.RunCompleted, "").Answer)
	assert.Len(t, dense.Requests(), 3)
}
