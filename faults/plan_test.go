//go:build unix

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/countersign/countersign/domain"
)

// fate is what the owner does about a mail. Only the first lets it go.
type fate string

const (
	approved fate = "approved"
	rejected fate = "rejected"
	expired  fate = "left to expire"
	// cancelled is approved while its run is paused, and then the run is cancelled.
	cancelled fate = "cancelled"
)

// letter is one mail that a run will propose. Its subject is its name.
type letter struct {
	domain.Mail
	fate fate
}

// stage is a fault, with work for it to land on.
type stage struct {
	fault   fault
	errands []*errand
}

// newPlan deals the faults from shuffled decks, so that each kind comes up about equally often.
// The long ones stop all work while they last, so only the first of every ten decks has them.
func newPlan(seed uint64, mails, count int, kinds, longKinds []fault) []stage {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must repeat.
	plan, runs, decks := make([]stage, count), 0, 0
	var deck []fault
	for i := range plan {
		if len(deck) == 0 {
			if deck = slices.Clone(kinds); decks%10 == 0 {
				deck = append(deck, longKinds...)
			}
			random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
			decks++
		}
		plan[i].fault, deck = deck[0], deck[1:]
		for share := (i+1)*mails/count - i*mails/count; share > 0; {
			runs++
			driver, size := domain.DriverAgent, min(share, 1+random.IntN(5))
			// A stage begins with the agent, in case its fault needs a model call.
			if len(plan[i].errands) > 0 && random.IntN(4) > 0 {
				driver = domain.DriverExternal
			}
			plan[i].errands, share = append(plan[i].errands, newErrand(random, runs, driver, size)), share-size
		}
	}
	return plan
}

func newErrand(random *rand.Rand, number int, driver domain.Driver, approvals int) *errand {
	e := &errand{name: fmt.Sprintf("Errand %d", number), driver: driver}
	add := func(fate fate) {
		subject := fmt.Sprintf("%s, mail %d", e.name, len(e.letters)+1)
		e.letters = append(e.letters, letter{domain.Mail{To: []string{fmt.Sprintf("person%d@example.org", random.IntN(1000))},
			Subject: subject, Body: fmt.Sprintf("Your reference is %d.", random.Uint32())}, fate})
	}
	if random.IntN(3) == 0 {
		add(rejected)
	}
	for range approvals {
		add(approved)
	}
	// The agent cannot give one proposal an expiry of its own.
	if driver == domain.DriverExternal && random.IntN(2) == 0 {
		add(expired)
	}
	if random.IntN(5) == 0 {
		add(cancelled)
	}
	return e
}
