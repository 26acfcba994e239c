package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// reportPage bounds the events that are in memory at once.
const reportPage = 200

// Report works out a run's report from the ledgers of the run and its descendants.
func (q Queries) Report(ctx context.Context, id domain.RunID) (domain.RunReport, error) {
	run, err := q.Run(ctx, id)
	if err != nil {
		return domain.RunReport{}, err
	}
	family, err := runIDs.list(ctx, q, `WHERE id <> $1 AND id IN (WITH RECURSIVE family (id) AS (SELECT CAST($1 AS TEXT)
		UNION ALL SELECT runs.id FROM runs JOIN family ON parent_id = family.id WHERE root_id = $2) SELECT id FROM family) ORDER BY created_at, id`, id, run.RootID)
	if err != nil {
		return domain.RunReport{}, err
	}
	var tally runstate.Tally
	for _, member := range slices.Insert(family, 0, id) {
		if err := q.tally(ctx, member, &tally); err != nil {
			return domain.RunReport{}, err
		}
	}
	// An erasure between two pages would have left the counts torn.
	latest, err := q.Run(ctx, id)
	if err == nil && latest.Erased() != run.Erased() {
		return q.Report(ctx, id)
	}
	return tally.Report(), err
}

func (q Queries) tally(ctx context.Context, run domain.RunID, tally *runstate.Tally) error {
	for request := (domain.PageRequest{Limit: reportPage}); ; {
		page, err := q.Events(ctx, run, request)
		for _, event := range page.Items {
			tally.Add(event)
		}
		if request.Cursor = page.NextCursor; err != nil || request.Cursor == "" {
			return err
		}
	}
}

// summary is a row of run_reports.
type summary struct {
	report  domain.RunReport
	endedAt time.Time
	usage   domain.ProfileUsage
}

var summaries = table[summary]{name: "run_reports", noun: "report", columns: func(s *summary) []column {
	return slices.Concat([]column{fixed("run_id", &s.report.RunID), fixed("report", asJSON(&s.report)), fixed("ended_at", asTime(&s.endedAt))},
		profileColumns(&s.usage), measures(&s.usage))
}}

// KeptReport is Report, but reads no ledger if the stored summary is up to date.
func (q Queries) KeptReport(ctx context.Context, id domain.RunID) (domain.RunReport, error) {
	kept, err := summaries.list(ctx, q, "WHERE run_id IN (SELECT id FROM runs WHERE id = $1 AND report_wanted = report_made)", id)
	if err != nil {
		return domain.RunReport{}, err
	}
	if len(kept) == 0 {
		return q.Report(ctx, id)
	}
	return kept[0].report, nil
}

// outdateReport commits with each event that comes once a tree has ended, such as a late receipt.
func (r *RunTx) outdateReport(ctx context.Context) error {
	_, err := r.Tx.exec(ctx, "UPDATE runs SET report_wanted = report_wanted + 1 WHERE id = $1 AND ended_at IS NOT NULL", r.Run.RootID)
	return err
}

type reportDue struct {
	domain.Run
	wanted int
}

var reportsDue = table[reportDue]{name: "runs", columns: func(r *reportDue) []column {
	return append(runs.columns(&r.Run), fixed("report_wanted", &r.wanted))
}}

// Summarize brings up to limit stored summaries up to date, and reports whether there may be more.
func (s *Store) Summarize(ctx context.Context, limit int) (more bool, err error) {
	// In any fixed order, a few reports that are slow or keep failing would hold up the rest.
	due, err := reportsDue.list(ctx, s.Queries, "WHERE report_wanted > report_made ORDER BY random() LIMIT $1", limit)
	for _, run := range due {
		err = errors.Join(err, s.summarize(ctx, run))
	}
	return len(due) == limit, err
}

// summarize reads the ledgers under no lock. If they grow meanwhile, the report stays due.
func (s *Store) summarize(ctx context.Context, run reportDue) error {
	report, err := s.Report(ctx, run.ID)
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		if newest, err := tx.exec(ctx, "UPDATE runs SET report_made = $1 WHERE id = $2 AND report_made < $1", run.wanted, run.ID); !newest {
			return err
		}
		if _, err := tx.exec(ctx, "DELETE FROM run_reports WHERE run_id = $1", run.ID); err != nil {
			return err
		}
		return summaries.insert(ctx, tx.Queries, &summary{report, run.EndedAt, report.Usage(run.Contract.Profile)}, owned(&run.Owner)...)
	})
}

func profileColumns(u *domain.ProfileUsage) []column {
	return []column{fixed("profile", &u.Profile.Name), fixed("profile_version", &u.Profile.Version)}
}

func measures(u *domain.ProfileUsage) []column {
	return []column{
		fixed("runs", &u.Runs), fixed("completed", &u.Completed), fixed("evidence_complete", &u.EvidenceComplete),
		fixed("rules", &u.Acceptance.Rules), fixed("rules_met", &u.Acceptance.Met), fixed("answers_refused", &u.Acceptance.Refused),
		fixed("calls", &u.Calls.Made), fixed("calls_denied", &u.Calls.Denied), fixed("calls_failed", &u.Calls.Failed),
		fixed("proposals", &u.Proposals.Made), fixed("warnings", &u.Proposals.Warnings), fixed("approved", &u.Proposals.Approved),
		fixed("granted", &u.Proposals.Granted), fixed("edited", &u.Proposals.Edited), fixed("rejected", &u.Proposals.Rejected), fixed("lapsed", &u.Proposals.Lapsed),
		fixed("tokens", &u.Spent.Tokens), fixed("cost_usd", &u.Spent.CostUSD), fixed("working_seconds", &u.Time.WorkingSeconds),
		fixed("waiting_owner_seconds", &u.Time.WaitingOwnerSeconds), fixed("waiting_other_seconds", &u.Time.WaitingOtherSeconds),
		fixed("lost_leases", &u.Recoveries.LostLeases), fixed("retries", &u.Recoveries.Retries),
		fixed("model_failures", &u.Recoveries.ModelFailures), fixed("reconciled", &u.Recoveries.Reconciled),
	}
}

var profileUsages = table[domain.ProfileUsage]{name: "run_reports", columns: func(u *domain.ProfileUsage) []column {
	sums := measures(u)
	for i := range sums {
		sums[i].name = "sum(" + sums[i].name + ")"
	}
	return append(profileColumns(u), sums...)
}}

// ProfileUsages adds up an owner's stored summaries for each profile version, by name and then version. It reads no ledger.
func (q Queries) ProfileUsages(ctx context.Context, owner domain.Owner, profile string, ended domain.Period) ([]domain.ProfileUsage, error) {
	f := ownedBy(owner)
	equal(f, "profile", profile)
	f.conditions = append(f.conditions, "ended_at >= "+f.args.add(ended.From.UnixMicro()))
	if !ended.Before.IsZero() {
		f.conditions = append(f.conditions, "ended_at < "+f.args.add(ended.Before.UnixMicro()))
	}
	usages, err := profileUsages.list(ctx, q, f.where()+" GROUP BY profile, profile_version ORDER BY profile, profile_version", f.args...)
	for i := range usages {
		usages[i].Spent = usages[i].Spent.Plus(domain.Amount{}) // This rounds the dollars.
	}
	return usages, err
}
