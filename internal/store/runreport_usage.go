package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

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
