package throttle

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

var (
	noon     = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ada      = domain.Owner{PersonID: "ada"}
	personal = domain.Token{ID: "root", Owner: ada, Role: domain.TokenPersonal, Kind: domain.TokenAPI}
	agent    = domain.Token{ID: "bot", Owner: ada, Role: domain.TokenAgent, Kind: domain.TokenAPI}
)

// drain returns how many requests are admitted at one instant.
func drain(throttle *Throttle, token domain.Token, lane domain.Lane, now time.Time) (admitted int) {
	for admitted < 100_000 && throttle.Admit(token, lane, now) == nil {
		admitted++
	}
	return admitted
}

func TestAnAllowanceRefillsEvenlyUpToOneMinute(t *testing.T) {
	throttle := New(6)
	assert.Equal(t, 6, drain(throttle, agent, domain.LaneOrdinary, noon))
	refusal := domain.AsError(throttle.Admit(agent, domain.LaneOrdinary, noon.Add(4*time.Second)))
	assert.Equal(t, domain.CodeRateLimited, refusal.Code)
	assert.WithinDuration(t, noon.Add(10*time.Second), refusal.RetryAt, time.Millisecond)
	assert.Equal(t, 1, drain(throttle, agent, domain.LaneOrdinary, noon.Add(11*time.Second)))
	assert.Equal(t, 6, drain(throttle, agent, domain.LaneOrdinary, noon.Add(time.Hour)))
}

func TestATokensOwnLimitOnlyLowers(t *testing.T) {
	for own, want := range map[int]int{0: 6, 2: 2, 600: 6} {
		limited := agent
		limited.RequestsPerMinute = own
		assert.Equal(t, want, drain(New(6), limited, domain.LaneOrdinary, noon))
	}
}

func TestWhoSharesAnAllowance(t *testing.T) {
	signIn := func(id, root domain.TokenID, owner domain.Owner) domain.Token {
		return domain.Token{ID: id, RootID: root, Owner: owner, Role: domain.TokenPersonal, Kind: domain.TokenSignIn}
	}
	throttle := New(3)
	for _, turn := range []struct {
		name  string
		token domain.Token
		lane  domain.Lane
		want  int
	}{
		{"an agent", agent, domain.LaneOrdinary, 3},
		{"an agent has one lane", agent, domain.LaneStop, 0},
		{"its owner's open page", signIn("laptop", "root", ada), domain.LaneBackground, 3},
		{"its owner", personal, domain.LaneOrdinary, 3},
		{"a sign-in shares its root's", signIn("phone", "root", ada), domain.LaneOrdinary, 0},
		{"the owner can still stop things", personal, domain.LaneStop, 3},
		{"a sign-in at the provider", signIn("first", "", ada), domain.LaneOrdinary, 3},
		{"a second one", signIn("second", "", ada), domain.LaneOrdinary, 0},
		{"someone else's", signIn("third", "", domain.Owner{PersonID: "bo"}), domain.LaneOrdinary, 3},
	} {
		assert.Equal(t, turn.want, drain(throttle, turn.token, turn.lane, noon), turn.name)
	}
}

func TestMemoryIsBoundedAndAFloodIsNotForgotten(t *testing.T) {
	throttle, other := New(1), agent
	drain(throttle, agent, domain.LaneOrdinary, noon)
	for i := range maxBuckets + 100 {
		other.ID = domain.TokenID(strconv.Itoa(i))
		drain(throttle, other, domain.LaneOrdinary, noon)
		if i%1000 == 0 {
			assert.Zero(t, drain(throttle, agent, domain.LaneOrdinary, noon))
		}
	}
	assert.Equal(t, maxBuckets, throttle.buckets.Len())
}
