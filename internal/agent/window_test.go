package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/fake/fakemodel"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/store/storetest"
)

func TestResultsAreLeftOutUntilTheRequestFits(t *testing.T) {
	t.Parallel()
	// Each result takes about 6,700 tokens. The owner's answer always stays.
	const answer = "answer"
	for contextTokens, want := range map[int][]string{
		128_000: {answer, "first", "second", "third", "fourth"},
		36_000:  {answer, "second", "third", "fourth"},
		28_000:  {answer, "third", "fourth"},
		2048:    {answer, "third"},
	} {
		read := func(id string) fakemodel.Call {
			return fakemodel.Call{Name: "mail_read", Arguments: `{"id": "` + id + `"}`}
		}
		ask := fakemodel.Call{Name: "ask_owner", Arguments: `{"question": "Which?"}`}
		r := newRig(t, storetest.SQLite, fakemodel.Calls(ask, read("first"), read("second")), fakemodel.Calls(read("third"), read("fourth")), done)
		r.agent.Models[0].ContextTokens = contextTokens
		long := func(name string) string { return "[[" + name + "]]" + strings.Repeat("a", 19_900) }
		for _, id := range []string{"first", "second", "third", "fourth"} {
			r.Receive(id, long(id))
		}
		r.work(t)
		r.Change(func(tx *store.RunTx) error {
			return tx.Answer(r.Caller.Actor(), tx.Questions[0], domain.AnswerRequest{Answer: long(answer)})
		})
		r.work(t)

		var kept []string
		for _, message := range r.lastRequest().Messages {
			if _, rest, found := strings.Cut(message.Content, "[["); found {
				name, _, _ := strings.Cut(rest, "]]")
				kept = append(kept, name)
			}
		}
		assert.Equal(t, want, kept, "a window of %d tokens", contextTokens)
	}
}
