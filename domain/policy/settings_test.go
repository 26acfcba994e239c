package policy_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/testing/contracttest"
)

// sampleOffer has a model that meets every sample of contracttest.
var sampleOffer = domain.Offer{Tools: []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend},
	Models: []domain.ModelSpec{{Name: "sample", Region: "sample", Capabilities: []string{"sample"}, ContextTokens: 100_000, Price: &domain.Price{}, Classification: domain.Restricted}}}

func TestEverySettingPassesThroughAProfile(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		assert.Equal(t, s.Want(), s.In(admitUnder(t, versionOf(1, s.Sample), domain.Defaults{}).Settings()), "given by the profile")
		assert.Equal(t, s.Want(), s.In(admitUnder(t, versionOf(1, domain.Defaults{}), s.Sample).Settings()), "chosen by the request")
	})
}

func TestEverySettingSurvivesARerun(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		was, now := versionOf(2, domain.Defaults{}), versionOf(1, domain.Defaults{})
		last := admitUnder(t, was, s.Sample)
		again := policy.Rerun(last, was, was)
		assert.Equal(t, s.Want(), s.In(again.Settings()), "under the same version")
		assert.Equal(t, s.Want(), s.In(policy.Rerun(last, was, now).Settings()), "after a rollback")
		assert.Equal(t, s.Want(), s.In(policy.RequestFor(domain.RunChoices{}, now, again).Settings()), "under a profile that is chosen anew")
	})
}

func TestEverySettingAndEveryEmptyListIsSentAsAChoice(t *testing.T) {
	t.Parallel()
	received := func(t *testing.T, settings domain.Defaults) domain.Defaults {
		var choices domain.RunChoices
		sent, err := json.Marshal(domain.RunChoices{Settings: settings})
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(sent, &choices))
		return choices.Settings
	}
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		assert.Equal(t, s.Sample, received(t, s.Sample))
		if emptied, isList := s.Emptied(); isList {
			assert.Equal(t, emptied, received(t, emptied), "RunChoices.MarshalJSON must keep it")
		}
	})
}

func TestEverySettingReachesATrial(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, contracttest.Except{
		"timeout":          "all trials have the same life",
		"approval_timeout": "a trial waits for nobody",
		"retention":        "a trial is erased with the run that it repeats",
	}, func(t *testing.T, s contracttest.Setting) {
		var none domain.Profile
		assert.Equal(t, s.Want(), s.In(policy.TrialRequest(admitUnder(t, none, s.Sample), none, none, sampleOffer).Settings()), "chosen by the run")
		assert.Equal(t, s.Want(), s.In(policy.TrialRequest(admitUnder(t, none, domain.Defaults{}), none, versionOf(1, s.Sample), sampleOffer).Settings()), "given by the candidate")
	})
}

func TestEverySettingReachesAChild(t *testing.T) {
	t.Parallel()
	const lent, asked = "a child is lent a part of its parent's", "the parent asks for the child's own"
	contracttest.Each(t, contracttest.Except{"budget.steps": lent, "budget.tokens": lent, "budget.cost_usd": lent, "tools": asked, "output_schema": asked},
		func(t *testing.T, s contracttest.Setting) {
			parent := admitUnder(t, domain.Profile{}, s.Sample)
			state := runstate.RunState{Run: &parent}
			state.Now = parent.CreatedAt
			child, err := state.NewChild("call", runstate.DelegateRequest{}, domain.WorkItem{}, sampleOffer)
			require.NoError(t, err)
			assert.Equal(t, s.Want(), s.In(child.Settings()))
		})
}

func TestEverySettingShowsInAProfilesDifferences(t *testing.T) {
	t.Parallel()
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		differences := policy.Differences(domain.ProfileRequest{}, domain.ProfileRequest{Defaults: s.Sample}, sampleOffer)
		assert.True(t, slices.ContainsFunc(differences, func(d domain.Difference) bool { return d.Field == s.Name || strings.HasPrefix(s.Name, d.Field+".") }),
			"Differences needs a row for it, which says when a change gives a run more room")
	})
}

func TestEverySettingIsKeptOrErased(t *testing.T) {
	t.Parallel()
	// What is erased may hold a person's own words, or name something of theirs.
	erased := strings.Fields(`task_type output_schema models.allow models.regions models.capabilities models.min_context_tokens models.max_price models.prefer`)
	kept := strings.Fields(`tools budget.steps budget.tokens budget.cost_usd timeout approval_timeout risk classification context.max_tokens memory
		approval_policy escalation retention`)
	contracttest.Each(t, nil, func(t *testing.T, s contracttest.Setting) {
		switch left := s.In(admitUnder(t, domain.Profile{}, s.Sample).Redacted().Settings()); {
		case slices.Contains(erased, s.Name):
			assert.Zero(t, left)
		case slices.Contains(kept, s.Name):
			assert.Equal(t, s.Want(), left)
		default:
			t.Error("list it here as erased, or as kept and name it in Contract.redacted")
		}
	})
}

func TestAWordOutsideAnEnumIsRefusedByItsName(t *testing.T) {
	t.Parallel()
	for field, conditions := range map[string]domain.Conditions{"memory": {Memory: "some"}, "models.prefer": {Models: domain.ModelConstraints{Prefer: "best"}}} {
		refusal := domain.AsError(policy.CheckProfile(domain.ProfileRequest{Name: "p", Defaults: domain.Defaults{Conditions: conditions}}, sampleOffer))
		require.NotNil(t, refusal, field)
		assert.Equal(t, []any{domain.CodeInvalid, field}, []any{refusal.Code, refusal.Field})
	}
}
