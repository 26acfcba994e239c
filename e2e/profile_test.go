package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const doubling = "def scale(n):\n    \"\"\"Scales a number.\"\"\"\n    return 2 * n\n"

func TestOnlyTheOwnerAdmitsAProfileAndOpenRunsKeepTheirs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, script: fakemodel.Turns(says("Done."))}), t.Context()
		must(s.api.SaveProfile(ctx, domain.ProfileRequest{Name: "books", Instructions: "Sign as Sam.", Functions: doubling,
			Defaults: domain.Defaults{Budget: domain.Budget{Steps: 50}}}))(t)
		under := func(driver domain.Driver) domain.Run {
			return s.begin(domain.RunRequest{Driver: driver, Profile: "books"})
		}
		open := under(domain.DriverExternal)
		assert.NotContains(t, open.Tools, domain.ToolProfilePropose)
		assert.NotContains(t, must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "plain"}))(t).Tools, domain.ToolProfilePropose)
		s.await(under(domain.DriverAgent), domain.RunCompleted, "")
		assert.Contains(t, s.lastRequest().Messages[0].Content, "- scale(n) Scales a number.")

		bot := *s
		bot.api = client.New(s.url, must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "bot", Tools: []domain.ToolName{domain.ToolProfilePropose}}))(t).Secret)
		run := bot.external()
		suggest := func(change domain.ProfileChange) domain.Call {
			change.Name = "books"
			return bot.submit(run, use(domain.ToolProfilePropose, change))
		}
		assert.Equal(t, "functions", suggest(domain.ProfileChange{Functions: new("print(1)")}).Error.Field)
		assert.Equal(t, domain.CodeWrongState, suggest(domain.ProfileChange{}).Error.Code, "it changes nothing")
		proposal := s.proposal(suggest(domain.ProfileChange{Functions: new("def scale(n):\n    return 3 * n\n"), Defaults: &domain.Defaults{}}).ProposalID)
		rival := s.proposal(must(s.api.ProposeProfile(ctx, domain.ProfileProposal{ProfileChange: domain.ProfileChange{Name: "books", Instructions: new("Sign as Kim.")}}))(t).ProposalID)

		assert.Equal(t, domain.CodeForbidden, refusal(bot.api.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})))
		assert.Equal(t, domain.CodeForbidden, refusal(bot.api.SaveProfile(ctx, domain.ProfileRequest{Name: "books"})))
		assert.Equal(t, domain.CodeInvalid, refusal(s.api.CreateGrant(ctx, grantFor(domain.ToolProfilePropose, "true"))))
		for _, part := range []string{"assurance", "rules", "grants", "tokens", "connectors", "mcp_servers"} {
			for _, profile := range []string{`{"name": "books", %q: []}`, `{"name": "books", "defaults": {%q: []}}`} {
				body := fmt.Sprintf(profile, part)
				assert.Equal(t, http.StatusUnprocessableEntity, s.raw(s.token, "POST /v1/profiles", body).Status, body)
				assert.Equal(t, domain.CodeInvalid, refusal(bot.api.SubmitCall(ctx, run.ID, domain.CallRequest{Tool: domain.ToolProfilePropose, Arguments: []byte(body)})), body)
			}
		}

		review := must(s.api.DiffProfile(ctx, domain.ProfileChoice{ProposalID: proposal.ID}))(t)
		require.Len(t, review.Differences, 2)
		assert.Equal(t, "Sign as Sam.", review.Candidate.Instructions)
		assert.Equal(t, "a run may spend more", review.Differences[1].Loosens)
		assert.Nil(t, review.Evaluation)
		s.approve(proposal)
		assert.JSONEq(t, `{"name": "books", "version": 2}`, string(s.outcome(proposal, domain.ProposalExecuted).Receipt.Result))
		s.approve(rival)
		assert.Contains(t, s.outcome(rival, domain.ProposalVoid).Error.Message, "the current version is 2")
		assert.Equal(t, "It was not done.", s.await(domain.Run{ID: rival.RunID}, domain.RunCompleted, "").Answer)

		scaled := func(run domain.Run) string { return s.scriptResult(s.script(run, "result = scale(7)")) }
		later := under(domain.DriverExternal)
		assert.Equal(t, []string{"14", "21"}, []string{scaled(open), scaled(later)})

		assert.Equal(t, domain.CodeForbidden, refusal(bot.api.RollBackProfile(ctx, "books", domain.RollbackRequest{})))
		for range 2 {
			assert.Equal(t, 1, must(s.api.Once("back").RollBackProfile(ctx, "books", domain.RollbackRequest{}))(t).Version)
		}
		assert.Equal(t, []string{"21", "14"}, []string{scaled(later), scaled(under(domain.DriverExternal))})
		admissions := must(s.api.ListAdmissions(ctx, "books").All())(t)
		require.Len(t, admissions, 3)
		assert.Equal(t, domain.Admission{ProfileVersion: domain.ProfileVersion{Name: "books", Version: 2}, Number: 2, Kind: domain.AdmissionApproved, Replaces: 1,
			ProposalID: proposal.ID, By: s.proposal(proposal.ID).Decision.By, At: admissions[1].At}, admissions[1])
	})
}
