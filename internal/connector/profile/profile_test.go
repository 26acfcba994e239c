package profile_test

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/profile"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// holds is all that a profile can say. A field added here needs a line in policy.Differences,
// and must not be a way to change Assurance, grants, tokens or connectors.
var holds = strings.Fields(`name instructions functions defaults.tools defaults.budget.steps defaults.budget.tokens defaults.budget.cost_usd
	defaults.timeout defaults.approval_timeout defaults.task_type defaults.risk defaults.classification defaults.context.max_tokens defaults.memory
	defaults.approval_policy defaults.escalation defaults.output_schema defaults.retention defaults.models.allow defaults.models.regions
	defaults.models.capabilities defaults.models.min_context_tokens defaults.models.max_price defaults.models.prefer`)

func typeFields(kind reflect.Type, path string) (fields []string) {
	if kind.Kind() != reflect.Struct {
		return []string{strings.Trim(path, ".")}
	}
	for field := range kind.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, typeFields(field.Type, strings.TrimSuffix(path+"."+name, "."))...)
	}
	return fields
}

type schema struct {
	Properties map[string]schema `json:"properties"`
	Additional *bool             `json:"additionalProperties"`
}

func (s schema) fields(t *testing.T, path string) (fields []string) {
	if s.Properties == nil {
		return []string{path[1:]}
	}
	assert.Equal(t, new(false), s.Additional, path)
	for name, property := range s.Properties {
		fields = append(fields, property.fields(t, path+"."+name)...)
	}
	return fields
}

func TestEverySettingIsInTheSchemaAndNoneChangesRulesGrantsTokensOrConnectors(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, holds, typeFields(reflect.TypeFor[domain.ProfileRequest](), ""))
	var arguments schema
	require.NoError(t, json.Unmarshal([]byte(profile.Tool(nil, nil).Schema), &arguments))
	assert.ElementsMatch(t, append([]string{"replaces"}, holds...), arguments.fields(t, ""))
}

func TestMain(m *testing.M) { os.Exit(storetest.Main(m)) }

func TestOfTwoPreparedVersionsOneIsAdmittedAndCanBeFoundAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx := storetest.NewFixture(t, database, storetest.External), t.Context()
		actor, owner := profile.Tool(f.Store, func(context.Context, domain.Owner) (domain.Offer, error) { return domain.Offer{}, nil }).Actor, f.Caller.Owner
		prepare := func(instructions string) (domain.Proposal, connector.Delivery) {
			proposal := f.Proposal(f.Approve(f.Propose()))
			action, _, err := actor.Describe(ctx, connector.Request{Run: f.Run(), Arguments: []byte(`{"name": "books", "instructions": "` + instructions + `"}`)})
			require.NoError(t, err)
			proposal.Action = action
			return proposal, storetest.Must(actor.Prepare(ctx, owner, proposal.Terms))(t)
		}
		first, firstDelivery := prepare("Sign as Sam.")
		second, secondDelivery := prepare("Sign as Kim.")

		receipt := storetest.Must(firstDelivery.Do(ctx))(t)
		_, err := secondDelivery.Do(ctx)
		assert.Equal(t, domain.CodeRefused, domain.CodeOf(err))
		_, err = actor.Prepare(ctx, owner, second.Terms)
		assert.Equal(t, domain.CodeWorldChanged, domain.CodeOf(err))
		assert.Equal(t, "Sign as Sam.", storetest.Must(f.Store.Profile(ctx, owner, "books", 0))(t).Instructions)

		finder, finds := actor.(connector.Finder)
		require.True(t, finds)
		assert.Equal(t, &receipt, storetest.Must(finder.Find(ctx, owner, first))(t))
		assert.Nil(t, storetest.Must(finder.Find(ctx, owner, second))(t))
	})
}
