package display

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
)

// Fact is one labelled line.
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
			Seconds(r.Time.WorkingSeconds), Seconds(r.Time.WaitingOwnerSeconds), Seconds(r.Time.WaitingOtherSeconds))},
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

// Seconds writes a length of time with the precision that it deserves.
func Seconds(seconds float64) string {
	if seconds < 10 {
		return humanize.FtoaWithDigits(seconds, 1) + " s"
	}
	return Span(time.Duration(seconds * float64(time.Second)))
}
