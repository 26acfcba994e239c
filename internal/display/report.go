package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
)

// Fact is one line of a list, with its label.
type Fact struct{ Label, Words string }

// Report puts a run's report into words.
func Report(r domain.RunReport) []Fact {
	asked, mended := r.Proposals, r.Recoveries
	cost := humanize.Comma(int64(r.Spent.Tokens)) + " tokens"
	if r.Spent.CostUSD > 0 { // A model with no price is not free.
		cost += ", " + Dollars(r.Spent.CostUSD)
	}
	return []Fact{
		{"Acceptance", acceptance(r.Acceptance)},
		{"Calls", fmt.Sprintf("%d made, %d denied, %d failed", r.Calls.Made, r.Calls.Denied, r.Calls.Failed)},
		{"Proposals", fmt.Sprintf("%d made, with %s; %d lapsed", asked.Made, Counted(asked.Warnings, "warning"), asked.Lapsed)},
		{"Decisions", fmt.Sprintf("%d approved, %d by grant, %d edited, %d rejected", asked.Approved, asked.Granted, asked.Edited, asked.Rejected)},
		{"Cost", cost},
		{"Time", fmt.Sprintf("%s working, %s waiting for you, %s waiting otherwise",
			secondsWords(r.Time.WorkingSeconds), secondsWords(r.Time.WaitingOwnerSeconds), secondsWords(r.Time.WaitingOtherSeconds))},
		{"Recoveries", fmt.Sprintf("%s, %d retried, %s, %d reconciled",
			Counted(mended.LostLeases, "lost lease"), mended.Retries, Counted(mended.ModelFailures, "failed model call"), mended.Reconciled)},
		{"Evidence", evidence(r.Evidence)},
	}
}

func acceptance(a domain.AcceptanceReport) string {
	if a.Rules == 0 {
		return "no rules"
	}
	return fmt.Sprintf("%d of %s met; %s sent back", a.Met, Counted(a.Rules, "rule"), Counted(a.Refused, "answer"))
}

func evidence(e domain.EvidenceReport) string {
	verdict, chain := "incomplete", "broken"
	if e.Complete {
		verdict = "complete"
	}
	if e.ChainWhole {
		chain = "whole"
	}
	words := fmt.Sprintf("%s: the chain is %s, with %d of %s proven", verdict, chain, e.Proven, Counted(e.Effects, "effect"))
	if e.Unknown > 0 {
		words += "; " + Counted(e.Unknown, "outcome") + " unknown"
	}
	if e.Erased > 0 {
		words += fmt.Sprintf("; %d%% of the content erased", 100*e.Erased/e.WithContent)
	}
	if e.Missing > 0 {
		words += "; the content of " + Counted(e.Missing, "event") + " is missing, with no erasure recorded"
	}
	return words
}

// secondsWords writes a length of time, with tenths of a second only if it is short.
func secondsWords(seconds float64) string {
	if seconds < 10 {
		return humanize.FtoaWithDigits(seconds, 1) + " s"
	}
	return Span(time.Duration(seconds * float64(time.Second)))
}

// Measure is one number by which profile versions are compared.
type Measure struct {
	Name string
	// Share is set if the number is a part of a whole, from 0 to 1.
	Share bool
	// Of returns the number, and false if the runs give no ground for one.
	Of    func(domain.ProfileUsage) (float64, bool)
	spell func(float64) string
}

// Words writes the measure of one profile version.
func (m Measure) Words(usage domain.ProfileUsage) string {
	if value, known := m.Of(usage); known {
		return m.spell(value)
	}
	return "-"
}

type totals = domain.ProfileUsage

// Measures are the rows of the usage report. Each is a share or a mean for one run, so that a version with more runs does
// not look worse.
var Measures = []Measure{
	share("Completed", func(u totals) (int, int) { return u.Completed, u.Runs }),
	share("Acceptance rules met", func(u totals) (int, int) { return u.Acceptance.Met, u.Acceptance.Rules }),
	share("Evidence complete", func(u totals) (int, int) { return u.EvidenceComplete, u.Runs }),
	mean("Denials", number, func(u totals) int { return u.Calls.Denied }),
	mean("Warnings", number, func(u totals) int { return u.Proposals.Warnings }),
	mean("Approvals", number, func(u totals) int { return u.Proposals.Approved }),
	mean("Covered by grants", number, func(u totals) int { return u.Proposals.Granted }),
	mean("Edits", number, func(u totals) int { return u.Proposals.Edited }),
	mean("Rejections", number, func(u totals) int { return u.Proposals.Rejected }),
	mean("Cost", func(usd float64) string { return Dollars(domain.USD(usd)) }, func(u totals) domain.USD { return u.Spent.CostUSD }),
	mean("Tokens", func(tokens float64) string { return humanize.Comma(int64(tokens + 0.5)) }, func(u totals) int { return u.Spent.Tokens }),
	mean("Retries", number, func(u totals) int { return u.Recoveries.Retries }),
	mean("Lost leases", number, func(u totals) int { return u.Recoveries.LostLeases }),
	mean("Failed model calls", number, func(u totals) int { return u.Recoveries.ModelFailures }),
	mean("Reconciled", number, func(u totals) int { return u.Recoveries.Reconciled }),
	mean("Working", secondsWords, func(u totals) float64 { return u.Time.WorkingSeconds }),
	mean("Waiting for you", secondsWords, func(u totals) float64 { return u.Time.WaitingOwnerSeconds }),
	mean("Waiting otherwise", secondsWords, func(u totals) float64 { return u.Time.WaitingOtherSeconds }),
}

func number(value float64) string { return fmt.Sprintf("%.2f", value) }

func share(name string, parts func(totals) (part, whole int)) Measure {
	return Measure{name, true, func(u totals) (float64, bool) {
		part, whole := parts(u)
		return float64(part) / float64(cmp.Or(whole, 1)), whole > 0
	}, func(value float64) string { return fmt.Sprintf("%.0f%%", 100*value) }}
}

func mean[Number ~int | ~float64](name string, spell func(float64) string, total func(totals) Number) Measure {
	return Measure{name + " per run", false, func(u totals) (float64, bool) { return float64(total(u)) / float64(cmp.Or(u.Runs, 1)), u.Runs > 0 }, spell}
}

// UsageLabel names the profile version that a usage is of.
func UsageLabel(usage domain.ProfileUsage) string {
	if usage.Profile.Name == "" {
		return "no profile"
	}
	return fmt.Sprintf("%s v%d", usage.Profile.Name, usage.Profile.Version)
}
