package display

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// ComparedVersions names the two versions that an evaluation compares.
func ComparedVersions(evaluation domain.Evaluation) (current, candidate string) {
	if current = fmt.Sprintf("%s@%d", evaluation.Profile, evaluation.Current); evaluation.Current == 0 {
		current = "no profile"
	}
	return current, fmt.Sprintf("%s@%d", evaluation.Profile, evaluation.Candidate)
}

// Trials says how far an evaluation has come.
func Trials(evaluation domain.Evaluation) string {
	return fmt.Sprintf("%d of %d trials have ended", evaluation.Ended, 2*len(evaluation.Cases))
}

// Evaluation says in a sentence how far an evaluation has come, or what it found.
func Evaluation(evaluation domain.Evaluation) string {
	current, candidate := ComparedVersions(evaluation)
	switch evaluation.Result {
	case "":
		return Trials(evaluation) + "."
	case domain.Inconclusive:
		return fmt.Sprintf("%s cannot be compared with %s, since a trial was cancelled or cut short.", candidate, current)
	case domain.Same:
		return fmt.Sprintf("%s did as well as %s on %s.", candidate, current, Counted(len(evaluation.Cases), "case"))
	}
	cases := 0
	for _, result := range evaluation.Cases {
		if result.Result == evaluation.Result {
			cases++
		}
	}
	return fmt.Sprintf("%s did %s than %s on %d of %s.", candidate, evaluation.Result, current, cases, Counted(len(evaluation.Cases), "case"))
}

// CaseName is the name of a case, if it still has one.
func CaseName(result domain.CaseResult) string { return cmp.Or(result.Name, "A deleted case") }

// CaseResult says how the candidate did on one case, and why.
func CaseResult(result domain.CaseResult) string {
	if result.Because == "" {
		return cmp.Or(string(result.Result), "running")
	}
	return fmt.Sprintf("%s (%s)", result.Result, result.Because)
}

// ScoreRow is one row of a comparison.
type ScoreRow struct{ Name, Current, Candidate string }

// ScoreRows compares the two versions' scores on a case. It leaves out most rows that are zero for both.
func ScoreRows(result domain.CaseResult) (rows []ScoreRow) {
	add := func(name, nothing string, spell func(domain.Score) string) {
		if row := (ScoreRow{name, spell(result.Current), spell(result.Candidate)}); row.Current != nothing || row.Candidate != nothing {
			rows = append(rows, row)
		}
	}
	add("Status", "", func(s domain.Score) string { return cmp.Or(waits[s.Reason], string(s.Status)) })
	add("Acceptance rules met", "0 of 0", func(s domain.Score) string { return fmt.Sprintf("%d of %d", s.Met, s.Rules) })
	add("Wanted actions matched", "", func(s domain.Score) string { return fmt.Sprintf("%d of %d", s.Matched, s.Matched+s.Missed) })
	add("Closeness to your wording", "0%", func(s domain.Score) string { return fmt.Sprintf("%d%%", s.Closeness) })
	add("Missed actions", "0", func(s domain.Score) string { return strconv.Itoa(s.Missed) })
	add("Extra actions", "0", func(s domain.Score) string { return strconv.Itoa(s.Extra) })
	add("Repeats of rejected ones", "0", func(s domain.Score) string { return strconv.Itoa(s.Repeats) })
	add("Denials", "0", func(s domain.Score) string { return strconv.Itoa(s.Denials) })
	add("Warnings", "0", func(s domain.Score) string { return strconv.Itoa(s.Warnings) })
	add("Reads approximated", "0", func(s domain.Score) string { return strconv.Itoa(s.Approximated) })
	add("Reads not recorded", "0", func(s domain.Score) string { return strconv.Itoa(s.Unrecorded) })
	add("Tokens", "", func(s domain.Score) string { return strconv.Itoa(s.Usage.Tokens) })
	add("Cost", ExactDollars(0), func(s domain.Score) string { return ExactDollars(s.Usage.CostUSD) })
	return rows
}

var waits = map[domain.Reason]string{domain.WaitTurn: "queued", domain.WaitLimit: "waiting out a limit", domain.WaitOutage: "waiting out an outage"}
