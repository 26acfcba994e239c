package profile_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/profile"
	"github.com/countersign/countersign/internal/testing/storetest"
)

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
