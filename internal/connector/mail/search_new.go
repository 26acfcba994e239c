package mail

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

const (
	// overlap is how far before the last run a search for new mail begins.
	//
	// overlap is how far before the last run a search for new mail begins. A mail server's clock differs from ours,
	// and its index lags, so that run may not have been shown what had just arrived.
	overlap = 15 * time.Minute
	// rememberedSearches bounds how far back the last run is looked for.
	rememberedSearches = 300
)

// lastRun is where the mail that is new to a Work Item begins. To its zero value, all mail is new.
//
// It is worked out from the calls that earlier runs made, and only from runs that completed. So there is no mark that a run
// could move and then fail: whatever it was shown is new to the next one too.
type lastRun struct {
	began time.Time
	// listed has the ids that it, or an earlier run with the same query, was shown.
	listed map[string]bool
}

// pastSearch is one page that an earlier run was shown.
type pastSearch struct {
	searchArguments
	searchResult
	run domain.RunID
}

// lastRunOf prefers the latest run that followed the same query to its last page, since that one has seen all that came before.
// If there is none, it takes the latest that searched at all, unless that was a follow-up or left a page of new mail unread.
func (a *Accounts) lastRunOf(ctx context.Context, run domain.Run, query string) (lastRun, error) {
	searches, err := a.pastSearches(ctx, run)
	if err != nil {
		return lastRun{}, err
	}
	query = plainQuery(query)
	chosen, err := a.chooseRun(ctx, searches, query)
	if err != nil || chosen == nil {
		return lastRun{}, err
	}
	last := lastRun{began: chosen.CreatedAt, listed: map[string]bool{}}
	for _, past := range searches {
		if past.Query == query || past.run == chosen.ID {
			for _, row := range past.Messages {
				last.listed[row.ID] = true
			}
		}
	}
	return last, nil
}

// chooseRun returns a root, or nil. The searches are newest first.
func (a *Accounts) chooseRun(ctx context.Context, searches []pastSearch, query string) (*domain.Run, error) {
	if at := slices.IndexFunc(searches, func(past pastSearch) bool { return past.Query == query && past.NextCursor == "" }); at >= 0 {
		return a.Store.Run(ctx, searches[at].run)
	}
	ruledOut := map[domain.RunID]bool{}
	for _, past := range searches {
		finished := func(other pastSearch) bool {
			return other.run == past.run && other.Query == past.Query && other.NextCursor == ""
		}
		if !past.Since.IsZero() && !slices.ContainsFunc(searches, finished) {
			ruledOut[past.run] = true
		}
	}
	for _, past := range searches {
		if !ruledOut[past.run] {
			if root, err := a.Store.Run(ctx, past.run); err != nil || root.Contract.Follows == "" {
				return root, err
			}
			ruledOut[past.run] = true
		}
	}
	return nil, nil
}

// pastSearches puts each search down to the root of the run that made it.
func (a *Accounts) pastSearches(ctx context.Context, run domain.Run) ([]pastSearch, error) {
	root, err := a.Store.Run(ctx, run.RootID)
	if err != nil {
		return nil, err
	}
	calls, err := a.Store.EarlierSearches(ctx, *root, rememberedSearches)
	searches, roots := make([]pastSearch, len(calls)), map[domain.RunID]domain.RunID{}
	for i, call := range calls {
		if roots[call.RunID] == "" {
			searcher, err := a.Store.Run(ctx, call.RunID)
			if err != nil {
				return nil, err
			}
			roots[call.RunID] = searcher.RootID
		}
		past := &searches[i]
		if err := domain.FirstError(json.Unmarshal(call.Arguments, &past.searchArguments), json.Unmarshal(call.Result, &past.searchResult)); err != nil {
			return nil, err
		}
		past.run, past.Query = roots[call.RunID], plainQuery(past.Query)
	}
	return searches, err
}

// plainQuery gives one spelling to a query.
func plainQuery(query string) string {
	if query = strings.Join(strings.Fields(query), " "); query == "*" || strings.EqualFold(query, "in:inbox") {
		return ""
	}
	return query
}

// search returns a page of what is new. It passes over a page that has nothing else, which would look like the end.
func (l lastRun) search(ctx context.Context, used account, query email.Query) (email.Results, error) {
	if l.began.IsZero() {
		return used.Search(ctx, query)
	}
	for query.Since = l.began.Add(-overlap); ; {
		found, err := used.Search(ctx, query)
		found.Messages = slices.DeleteFunc(found.Messages, func(match email.Summary) bool { return l.listed[match.ID] })
		if query.Cursor = found.NextCursor; err != nil || query.Cursor == "" || len(found.Messages)+len(found.Unreadable) > 0 {
			return found, err
		}
	}
}
