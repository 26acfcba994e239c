package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/search"
)

// A search reads the table of passages from end to end, and needs no index of words. So it finds parts of words, it is
// the same on both databases, and erasing a row leaves no trace of it. docs/internals/figures.md says how long that takes.

// passage says which event a row stands for or, if it has no run, which revision. An excerpt is made from that record.
type passage struct {
	item     domain.WorkItemID
	run      domain.RunID
	seq      int
	proposal domain.ProposalID
	at       time.Time
}

var passages = table[passage]{name: "passages", columns: func(p *passage) []column {
	return []column{fixed("work_item_id", &p.item), fixed("run_id", &p.run), fixed("seq", &p.seq), fixed("proposal_id", &p.proposal), fixed("at", asTime(&p.at))}
}}

const onePassage = " WHERE work_item_id = $1 AND run_id = $2 AND seq = $3"

func (q Queries) addPassage(ctx context.Context, row passage, text search.Passage) error {
	folded := text.Folded()
	if folded == "" {
		return nil
	}
	return passages.insert(ctx, q, &row, fixed("folded", &folded))
}

func (r *RunTx) savePassages(ctx context.Context, sealed []domain.Event) error {
	for _, event := range sealed {
		if !search.Reads(*r.Run, event) {
			continue
		}
		text, err := search.OfEvent(event)
		if err == nil {
			err = r.Tx.addPassage(ctx, passage{r.Run.WorkItemID, r.Run.ID, event.Seq, event.Data.ProposalID, event.At}, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readPassage returns a row's text as it was written, and sets the fields of the row that come from its event.
func (q Queries) readPassage(ctx context.Context, row *passage) (search.Passage, error) {
	if row.run == "" {
		item, err := q.WorkItem(ctx, row.item, row.seq)
		if err != nil {
			return nil, err
		}
		return search.OfRevision(*item), nil
	}
	event, err := storedEvents.get(ctx, q, "WHERE run_id = $1 AND seq = $2", row.run, row.seq)
	if err != nil {
		return nil, err
	}
	row.at, row.proposal = event.At, event.Data.ProposalID
	return search.OfEvent(*event)
}

// foldPassages fills in the rows that a migration has left without text. It can be cut short, and several processes can do it at once.
func (s *Store) foldPassages(ctx context.Context) error {
	for {
		rows, err := passages.query(ctx, s.Queries, "WHERE folded IS NULL ORDER BY work_item_id, run_id, seq LIMIT 500")
		if len(rows) == 0 {
			return err
		}
		var writes []statement
		for _, row := range rows {
			text, err := s.readPassage(ctx, row)
			if err != nil {
				return err
			}
			writes = append(writes, statement{about: passages.name, text: "UPDATE passages SET proposal_id = $4, at = $5, folded = $6" + onePassage,
				args: []any{row.item, row.run, row.seq, row.proposal, row.at.UnixMicro(), text.Folded()}})
		}
		if err := s.Update(ctx, func(tx *Tx) error { return tx.send(ctx, writes...) }); err != nil {
			return err
		}
	}
}

// having returns a condition for each term, which holds for the passages that have it.
func having(f *filter, query search.Query) []string {
	conditions := make([]string, len(query))
	for i, term := range query {
		conditions[i] = "folded LIKE " + f.args.add("%"+likeLiteral.Replace(term)+"%") + ` ESCAPE '\'`
	}
	return conditions
}

const (
	// matchesShown is the most matches that a result has.
	matchesShown = 3
	// matchesInOneTask is the most matches in a search of one task.
	matchesInOneTask = 100
)

// Search lists the tasks that have every term, the last active first. The caller must be a person, who reads all of a task or none of it.
func (q Queries) Search(ctx context.Context, caller domain.Caller, query search.Query, wanted domain.SearchFilter, request domain.PageRequest) (domain.Page[domain.SearchResult], error) {
	f := reachOf(caller)
	ofPerson(f, caller, wanted.Owner)
	equal(f, "id", wanted.WorkItemID)
	for _, has := range having(f, query) {
		f.conditions = append(f.conditions, "EXISTS (SELECT 1 FROM passages WHERE work_item_id = work_items.id AND "+has+")")
	}
	heads, err := q.taskHeads(ctx, f, request)
	limit := matchesShown
	if wanted.WorkItemID != "" {
		limit = matchesInOneTask
	}
	results := make([]domain.SearchResult, len(heads.Items))
	for i := 0; err == nil && i < len(results); i++ {
		results[i], err = q.matchesIn(ctx, heads.Items[i], query, limit)
	}
	return domain.Page[domain.SearchResult]{Items: results, NextCursor: heads.NextCursor}, err
}

func (q Queries) matchesIn(ctx context.Context, head domain.TaskHead, query search.Query, limit int) (domain.SearchResult, error) {
	result := domain.SearchResult{TaskHead: head, Matches: []domain.Match{}}
	f := &filter{}
	equal(f, "work_item_id", head.WorkItemID)
	count := "CAST(" + strings.Join(having(f, query), " AS INTEGER) + CAST(") + " AS INTEGER)"
	rows, err := passages.query(ctx, q, fmt.Sprintf("%s AND %s > 0 ORDER BY %[2]s DESC, at DESC, run_id DESC, seq DESC LIMIT %d", f.where(), count, limit+1), f.args...)
	if err != nil {
		return result, err
	}
	result.More = len(rows) > limit
	for _, row := range rows[:min(len(rows), limit)] {
		text, err := q.readPassage(ctx, row)
		if err != nil {
			return result, err
		}
		best, found := query.Best(text)
		match := domain.Match{Kind: best.Kind, Text: best.Text, At: row.at, RunID: row.run, ProposalID: row.proposal,
			Subject: text.Start(domain.MatchSubject), To: text.Start(domain.MatchRecipients)}
		if row.run == "" {
			match.Revision = row.seq
		}
		// A revision repeats most of the one before it, and an agent can say the same thing twice.
		repeats := slices.ContainsFunc(result.Matches, func(shown domain.Match) bool {
			return shown.RunID == match.RunID && shown.ProposalID == match.ProposalID && shown.Text == match.Text
		})
		if found && !repeats {
			result.Matches = append(result.Matches, match)
		}
	}
	return result, nil
}
