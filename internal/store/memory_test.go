package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func textsOf(entries []domain.Memory) (texts []string) {
	for _, entry := range entries {
		texts = append(texts, entry.Text)
	}
	return texts
}

func TestMemorySearchIsTheSameOnBothDatabases(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		const both, one, cafe, russian, japanese, hindi, will = "Invoices are sent on Fridays", "The invoice number goes first",
			"Zoë meets at Café Größe in Łódź", "Подписывать письма именем", "請求書は東京へ送る", "हिंदी में लिखें", "Will (ada@example.org) is near order 1e5"
		for _, text := range []string{both, one, cafe, russian, japanese, hindi, will} {
			f.Remember(domain.MemoryUser, text)
		}
		for query, want := range map[string][]string{
			"invoicing friday": {both, one}, "what is the number": {one}, "the": {one},
			"ZOE": {cafe}, "cafe\u0301": {cafe}, "grosse": {cafe}, "lodz": {cafe}, "ＣＡＦＥ": {cafe}, "meeting": {cafe},
			"ПИСЬМА": {russian}, "東京": {japanese}, "京": {japanese}, "京都": nil, "हिंदी": {hindi},
			"will": {will}, "ada@example.org": {will}, "1e5": {will}, "NEAR(x y)": {will},
			`"fridays`: {both}, "-fridays": {both}, "NOT fridays": {both}, "words:fridays* & !zebra <-> ') --": {both},
			"fri*": nil, `"*' \ %`: nil, "zebra": nil,
		} {
			assert.Equal(t, want, textsOf(storetest.Must(f.Store.Recall(t.Context(), f.Run(), "", query, 10))(t)), query)
		}
		first := storetest.Must(f.Store.Memories(t.Context(), f.Caller.Owner, domain.MemoryFilter{Search: "invoice friday"}, domain.PageRequest{Limit: 1}))(t)
		second := storetest.Must(f.Store.Memories(t.Context(), f.Caller.Owner, domain.MemoryFilter{Search: "invoice friday"}, domain.PageRequest{Limit: 1, Cursor: first.NextCursor}))(t)
		assert.Equal(t, []string{both, one}, textsOf(append(first.Items, second.Items...)))
		assert.Empty(t, second.NextCursor)
	})
}

func TestMemoryReachesOnlyTheRunsThatItMay(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		start := func(caller domain.Caller, conditions domain.Conditions) *storetest.Fixture {
			return f.Start(caller, domain.RunRequest{Driver: domain.DriverExternal, Conditions: conditions})
		}
		token, _ := f.NewCaller(f.Caller.Owner, domain.TokenAgent)
		other, tokens := start(f.Caller, domain.Conditions{}), start(token, domain.Conditions{})
		secret, none := start(f.Caller, domain.Conditions{Classification: domain.Restricted}), start(f.Caller, domain.Conditions{Memory: domain.MemoryNone})
		f.Remember(domain.MemoryWorking, "x working")
		f.Remember(domain.MemoryProject, "x project")
		f.Remember(domain.MemoryUser, "x user")
		secret.Remember(domain.MemoryUser, "x secret")
		tokens.Remember(domain.MemoryUser, "x token")
		none.Remember(domain.MemoryWorking, "x own")
		for run, want := range map[*storetest.Fixture][]string{
			f: {"x working", "x project", "x user", "x token"}, other: {"x user", "x token"}, secret: {"x user", "x secret", "x token"},
			tokens: {"x token"}, none: {"x own"}, start(f.Caller, domain.Conditions{Classification: domain.Public}): nil,
		} {
			assert.ElementsMatch(t, want, textsOf(storetest.Must(f.Store.Recallable(t.Context(), run.Run()))(t)))
			assert.ElementsMatch(t, want, textsOf(storetest.Must(f.Store.Recall(t.Context(), run.Run(), "", "x", 10))(t)))
		}

		fromRun := func() []string {
			return textsOf(storetest.Must(f.Store.Memories(t.Context(), f.Caller.Owner, domain.MemoryFilter{RunID: f.RunID}, domain.PageRequest{}))(t).Items)
		}
		storetest.Must(f.Store.UpdateRun(t.Context(), f.RunID, func(tx *store.RunTx) error { return tx.Cancel(f.Caller.Actor()) }))(t)
		assert.ElementsMatch(t, []string{"x project", "x user"}, fromRun())
		require.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error { return tx.EraseMemories(t.Context(), f.RunID, store.LastingMemories) }))
		assert.Empty(t, fromRun())
		assert.Equal(t, []string{"x token"}, textsOf(storetest.Must(f.Store.Recallable(t.Context(), other.Run()))(t)))
	})
}

func TestDeletedCorrectedAndExpiredMemoryLeavesNoTrace(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f, ctx := storetest.NewFixture(t, database, storetest.External), t.Context()
		deleted, corrected := f.Remember(domain.MemoryUser, "qdeleted7"), f.Remember(domain.MemoryUser, "wcorrected7")
		expired := domain.MemoryWrite{Kind: domain.MemoryEpisodic, Text: "zexpired7", Reason: "test"}.
			Entry(f.Run(), domain.MemorySource{CallID: "call_old"}, time.Now().Add(-91*domain.Day))
		require.NoError(t, f.Store.Update(ctx, func(tx *store.Tx) error {
			storetest.Must(tx.CorrectMemory(ctx, f.Caller.Owner, corrected.ID, func(m *domain.Memory) error {
				return policy.CorrectMemory(m, f.Caller.Actor(), domain.MemoryCorrection{Text: new("hkept7")}, domain.Policy{}, time.Now())
			}))(t)
			return tx.AddMemory(ctx, expired)
		}))
		f.Forget(deleted.ID)
		assert.Empty(t, storetest.Must(f.Store.Recall(ctx, f.Run(), "", "qdeleted7 wcorrected7 zexpired7", 10))(t))
		assert.Equal(t, []string{"hkept7"}, textsOf(storetest.Must(f.Store.Recall(ctx, f.Run(), "", "hkept7", 10))(t)))

		require.NoError(t, f.Store.EraseExpiredMemories(ctx))
		stored := storetest.Must(f.Store.StoredMemoryWords(ctx))(t)
		assert.Contains(t, stored, "kept7")
		assert.NotRegexp(t, "deleted7|corrected7|expired7", stored)
	})
}

func TestMemoryIsBoundedAndWrittenOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		f := storetest.NewFixture(t, database, storetest.External)
		run := f.Run()
		for kind, limit := range map[domain.MemoryKind]int{domain.MemoryWorking: store.MaxWorkingMemories, domain.MemoryUser: store.MaxLastingMemories} {
			require.NoError(t, f.Store.Update(t.Context(), func(tx *store.Tx) error {
				add := func(i int) error {
					source := domain.MemorySource{CallID: domain.CallID(fmt.Sprint(kind, i))}
					return tx.AddMemory(t.Context(), domain.MemoryWrite{Kind: kind, Text: "x"}.Entry(run, source, time.Now()))
				}
				for i := range limit {
					require.NoError(t, add(i))
				}
				require.ErrorContains(t, add(limit), "the limit")
				return add(0)
			}))
		}
	})
}
