package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/countersign/countersign/domain"
)

// Census counts the open work of every tenant. Its cost follows what is open, not what is stored.
type Census struct {
	Runs      map[RunGroup]int
	Proposals map[domain.ProposalStatus]int
	// ToWake counts the runs with a change that their workflow has yet to see.
	ToWake int
	// Overdue is how long ago the earliest timer should have fired, or zero.
	Overdue time.Duration
}

// RunGroup is a run's status with its reason.
type RunGroup struct {
	Status domain.RunStatus
	Reason domain.Reason
}

type headcount[Group any] struct {
	group Group
	count int
}

var (
	runCounts = table[headcount[RunGroup]]{name: "runs", columns: func(h *headcount[RunGroup]) []column {
		return []column{fixed("status", &h.group.Status), fixed("reason", &h.group.Reason), fixed("count(*)", &h.count)}
	}}
	proposalCounts = table[headcount[domain.ProposalStatus]]{name: "proposals", columns: func(h *headcount[domain.ProposalStatus]) []column {
		return []column{fixed("status", &h.group), fixed("count(*)", &h.count)}
	}}
)

// Census takes one. What an alert would look for is there even when it is zero.
func (q Queries) Census(ctx context.Context) (Census, error) {
	census := Census{
		Runs: map[RunGroup]int{{domain.RunRunning, ""}: 0, {domain.RunWaiting, domain.WaitApproval}: 0, {domain.RunWaiting, domain.WaitConnection}: 0, {domain.RunPaused, domain.PauseStepFailed}: 0,
			{domain.RunWaiting, domain.WaitOutage}: 0, {domain.RunWaiting, domain.WaitHeld}: 0},
		Proposals: map[domain.ProposalStatus]int{domain.ProposalPending: 0, domain.ProposalApproved: 0, domain.ProposalExecuting: 0, domain.ProposalUnknown: 0},
	}
	runs, runsErr := runCounts.list(ctx, q, "WHERE NOT closed AND ended_at IS NULL GROUP BY status, reason")
	for _, counted := range runs {
		census.Runs[counted.group] = counted.count
	}
	proposals, proposalsErr := proposalCounts.list(ctx, q, "WHERE "+openProposal+" GROUP BY status")
	for _, counted := range proposals {
		census.Proposals[counted.group] = counted.count
	}
	var now, earliest time.Time
	err := q.db.QueryRowContext(ctx, "SELECT "+q.dialect.now+", (SELECT min(wake_at) FROM runs WHERE wake_at IS NOT NULL), (SELECT count(*) FROM runs WHERE wake_pending)").
		Scan(asTime(&now), asTime(&earliest), &census.ToWake)
	if !earliest.IsZero() {
		census.Overdue = max(now.Sub(earliest), 0)
	}
	return census, errors.Join(runsErr, proposalsErr, err)
}

// Pools returns the pools of connections by name, for their statistics.
func (s *Store) Pools() map[string]*sql.DB {
	if s.readers == s.writers {
		return map[string]*sql.DB{"all": s.readers}
	}
	return map[string]*sql.DB{"readers": s.readers, "writers": s.writers}
}

func (s *Store) tellCommitted(tx *Tx) {
	for i := 0; s.EventCommitted != nil && i < len(tx.runs); i++ {
		for _, event := range tx.runs[i].sealed {
			s.EventCommitted(event)
		}
	}
}
