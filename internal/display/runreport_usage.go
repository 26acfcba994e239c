package display

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
)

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

// Measures are shares, or means for a run, so that versions with more runs do not look worse.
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
	mean("Working", Seconds, func(u totals) float64 { return u.Time.WorkingSeconds }),
	mean("Waiting for you", Seconds, func(u totals) float64 { return u.Time.WaitingOwnerSeconds }),
	mean("Waiting otherwise", Seconds, func(u totals) float64 { return u.Time.WaitingOtherSeconds }),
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

// UsageOwner names the profile version that a usage is of.
func UsageOwner(usage domain.ProfileUsage) string {
	if usage.Profile.Name == "" {
		return "no profile"
	}
	return fmt.Sprintf("%s v%d", usage.Profile.Name, usage.Profile.Version)
}
