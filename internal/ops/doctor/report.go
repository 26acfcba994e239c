package doctor

import (
	"fmt"
	"strings"

	"github.com/countersign/countersign/internal/display"
)

// Status is how a check came out.
type Status string

// Only a failure makes a report not OK. A check is skipped when an earlier one leaves it nothing to go on.
const (
	Passed  Status = "ok"
	Warned  Status = "warn"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// Topic names what was checked, such as database or "model main".
type Topic string

// Finding is the result of one check.
type Finding struct {
	Check  Topic  `json:"check"`
	Status Status `json:"status"`
	Found  string `json:"found"`
	// Fix says what to do about a warning or a failure.
	Fix string `json:"fix,omitempty"`
}

func (t Topic) pass(found string) Finding      { return Finding{t, Passed, found, ""} }
func (t Topic) skip(found string) Finding      { return Finding{t, Skipped, found, ""} }
func (t Topic) warn(found, fix string) Finding { return Finding{t, Warned, found, fix} }
func (t Topic) fail(found, fix string) Finding { return Finding{t, Failed, found, fix} }

// Report is all that was found.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// String writes the report for a terminal. A finding can quote another server, so it is escaped.
func (r Report) String() string {
	width := 0
	for _, finding := range r.Findings {
		width = max(width, len(finding.Check))
	}
	var text strings.Builder
	line := func(status Status, topic Topic, words string) {
		fmt.Fprintf(&text, "%-4s  %-*s  %s\n", status, width, display.Escaped(string(topic)), display.Escaped(strings.Join(strings.Fields(words), " ")))
	}
	for _, finding := range r.Findings {
		if line(finding.Status, finding.Check, finding.Found); finding.Fix != "" {
			line("", "", "→ "+finding.Fix)
		}
	}
	return text.String()
}
