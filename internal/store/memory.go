package store

import (
	"context"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// An owner can have this many lasting entries, and a run this many working ones.
const (
	// MaxLastingMemories is the most lasting entries that one person can have.
	MaxLastingMemories = 1000
	// MaxWorkingMemories is the most working notes of one run.
	MaxWorkingMemories = 100
)

var memories = table[domain.Memory]{name: "memories", noun: "memory", key: 1, columns: func(m *domain.Memory) []column {
	return append([]column{
		fixed("id", &m.ID), fixed("kind", &m.Kind), fixed("scope", &m.Scope), fixed("work_item_id", &m.WorkItemID), fixed("holder", &m.Holder),
		fixed("run_id", &m.Source.RunID), fixed("created_at", asTime(&m.CreatedAt)),
		mutable("version", &m.Version), mutable("text", &m.Text), mutable("reason", &m.Reason), mutable("confidence", &m.Confidence),
		mutable("classification", &m.Classification), mutable("source", asJSON(&m.Source)), mutable("retention", &m.Retention),
		mutable("expires_at", asTime(&m.ExpiresAt)), mutable("corrected_by", asJSON(&m.CorrectedBy)), mutable("corrected_at", asTime(&m.CorrectedAt)),
	}, owned(&m.Owner)...)
}}

// unexpired is the start of every read, so that nothing depends on the sweep having run.
func (q Queries) unexpired(owner domain.Owner) *filter {
	f := ownedBy(owner)
	f.conditions = append(f.conditions, "(expires_at IS NULL OR expires_at > "+q.dialect.now+")")
	return f
}

// Memory returns one of an owner's entries.
func (q Queries) Memory(ctx context.Context, owner domain.Owner, id domain.MemoryID) (*domain.Memory, error) {
	f := q.unexpired(owner)
	return memories.get(ctx, q, f.where()+" AND id = "+f.args.add(id), f.args...)
}

// Memories lists an owner's entries: the best match first if there is a query, else the newest.
func (q Queries) Memories(ctx context.Context, owner domain.Owner, wanted domain.MemoryFilter, request domain.PageRequest) (domain.Page[domain.Memory], error) {
	f := q.unexpired(owner)
	equal(f, "kind", wanted.Kind)
	equal(f, "work_item_id", wanted.WorkItemID)
	equal(f, "run_id", wanted.RunID)
	if wanted.Search != "" {
		return q.searchMemories(ctx, f, wanted.Search, request)
	}
	return pageByTime(ctx, q, memories, f, newestFirst, request, func(m domain.Memory) (time.Time, domain.MemoryID) { return m.CreatedAt, m.ID })
}

// RoomForMemory refuses another entry of this kind, from this run, once there are too many.
func (q Queries) RoomForMemory(ctx context.Context, owner domain.Owner, kind domain.MemoryKind, run domain.RunID) error {
	f, limit, full := q.unexpired(owner), MaxLastingMemories, "memory holds %d entries, which is the limit; the owner must delete some"
	if kind.Lasting() {
		f.conditions = append(f.conditions, "kind <> 'working'")
	} else {
		equal(f, "kind", kind)
		equal(f, "run_id", run)
		limit, full = MaxWorkingMemories, "this run has %d working entries, which is the limit"
	}
	var held int
	if err := q.db.QueryRowContext(ctx, "SELECT count(*) FROM memories "+f.where(), f.args...).Scan(&held); err != nil || held < limit {
		return err
	}
	return domain.Errorf(domain.CodeWrongState, full, limit)
}

// AddMemory saves an entry, unless one with its id is there already.
func (tx *Tx) AddMemory(ctx context.Context, entry domain.Memory) error {
	if err := tx.lockOwner(ctx, entry.Owner); err != nil {
		return err
	}
	if same, err := memories.list(ctx, tx.Queries, "WHERE id = $1", entry.ID); err != nil || len(same) > 0 {
		return err
	}
	if err := tx.RoomForMemory(ctx, entry.Owner, entry.Kind, entry.Source.RunID); err != nil {
		return err
	}
	return memories.insert(ctx, tx.Queries, &entry, fixed("terms", new(indexed(entry.Text))))
}

// CorrectMemory applies correct to an entry.
func (tx *Tx) CorrectMemory(ctx context.Context, owner domain.Owner, id domain.MemoryID, correct func(*domain.Memory) error) (*domain.Memory, error) {
	entry, err := tx.lockMemory(ctx, owner, id)
	if err != nil {
		return nil, err
	}
	before, err := memories.snapshot(entry)
	if err != nil {
		return nil, err
	}
	if err := correct(entry); err != nil {
		return nil, err
	}
	if err := memories.update(ctx, tx.Queries, entry, before); err != nil {
		return nil, err
	}
	_, err = tx.exec(ctx, "UPDATE memories SET terms = $1 WHERE id = $2", indexed(entry.Text), id)
	return entry, err
}

// DeleteMemory removes an entry, and returns it as it was.
func (tx *Tx) DeleteMemory(ctx context.Context, owner domain.Owner, id domain.MemoryID) (*domain.Memory, error) {
	entry, err := tx.lockMemory(ctx, owner, id)
	if err == nil {
		_, err = tx.exec(ctx, "DELETE FROM memories WHERE id = $1", id)
	}
	return entry, err
}

func (tx *Tx) lockMemory(ctx context.Context, owner domain.Owner, id domain.MemoryID) (*domain.Memory, error) {
	f := tx.unexpired(owner)
	return memories.get(ctx, tx.Queries, f.where()+" AND id = "+f.args.add(id)+tx.dialect.forUpdate, f.args...)
}

// RunMemories picks out some of the entries that came from a run.
type RunMemories string

// A run's working entries go when it ends. Its lasting ones were approved in it, or written after an edit of one of its drafts.
const (
	WorkingMemories RunMemories = "kind = 'working'"
	LastingMemories RunMemories = "kind <> 'working'"
)

// EraseMemories removes entries that came from a run, from the search index too.
func (tx *Tx) EraseMemories(ctx context.Context, run domain.RunID, which RunMemories) error {
	_, err := tx.exec(ctx, "DELETE FROM memories WHERE run_id = $1 AND "+string(which), run)
	return err
}

func (r *RunTx) dropWorkingMemories(ctx context.Context) error {
	if !r.Run.Status.Ended() {
		return nil
	}
	return r.Tx.EraseMemories(ctx, r.Run.ID, WorkingMemories)
}

// EraseExpiredMemories removes the entries whose retention has ended. It looks first, so that an idle sweep takes no lock.
func (s *Store) EraseExpiredMemories(ctx context.Context) error {
	now, err := s.Now(ctx)
	if err != nil {
		return err
	}
	if expired, err := memories.list(ctx, s.Queries, "WHERE expires_at <= $1 LIMIT 1", now.UnixMicro()); len(expired) == 0 {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		_, err := tx.exec(ctx, "DELETE FROM memories WHERE expires_at <= $1", now.UnixMicro())
		return err
	})
}

// inReachOf keeps to the entries that a run may be shown. Every recall goes through it.
func (q Queries) inReachOf(run domain.Run) *filter {
	f := q.unexpired(run.Owner)
	var cleared []string
	for _, classification := range domain.Classifications {
		if !classification.Above(run.Contract.Classification) {
			cleared = append(cleared, f.args.add(classification))
		}
	}
	scopes := "scope = 'run' AND run_id = " + f.args.add(run.ID)
	if run.Contract.Memory != domain.MemoryNone {
		scopes += " OR scope = 'standing' OR scope = 'work_item' AND work_item_id = " + f.args.add(run.WorkItemID)
	}
	f.conditions = append(f.conditions, "classification IN ("+strings.Join(cleared, ", ")+")", "("+scopes+")")
	// An agent token sees only what it made.
	if holder := run.Holder(); holder != domain.HolderOwner {
		equal(f, "holder", holder)
	}
	return f
}

// Recallable returns every entry that a run may be shown: the surest first, and then the newest.
func (q Queries) Recallable(ctx context.Context, run domain.Run) ([]domain.Memory, error) {
	f := q.inReachOf(run)
	return memories.list(ctx, q, f.where()+" ORDER BY confidence DESC, created_at DESC, id", f.args...)
}

// Recall returns the best matches among the entries that a run may be shown. An empty kind means any.
func (q Queries) Recall(ctx context.Context, run domain.Run, kind domain.MemoryKind, query string, limit int) ([]domain.Memory, error) {
	f := q.inReachOf(run)
	equal(f, "kind", kind)
	page, err := q.searchMemories(ctx, f, query, domain.PageRequest{Limit: limit})
	return page.Items, err
}
