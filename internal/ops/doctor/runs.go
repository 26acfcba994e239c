package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/internal/display"
)

const (
	// longestSilence is above the longest lease, that of a model's turn.
	longestSilence = 30 * time.Minute
	// longestDelay is a dozen sweeps.
	longestDelay = time.Minute
	idsShown     = 5
)

func (e *exam) runs(ctx context.Context) (findings []Finding) {
	const topic Topic = "runs"
	if e.records == nil {
		return []Finding{topic.skip("needs the records")}
	}
	trouble, err := e.records.Trouble(ctx, longestSilence, longestDelay)
	if err != nil {
		return []Finding{topic.fail(err.Error(), "Check the database.")}
	}
	switch stuck := "stuck, with work or a timer long overdue: " + some(trouble.Stuck, "run"); {
	case len(trouble.Stuck) == 0:
	case e.Temporal == nil && !e.serving:
		findings = append(findings, topic.warn(stuck, "Start the server, and they will go on."))
	default:
		findings = append(findings, topic.fail(stuck, "Read the workers' log, and the run's workflow in Temporal. To have a workflow replaced, reset it there."))
	}
	if len(trouble.Unknown) > 0 {
		findings = append(findings, topic.warn("outcome unknown: "+some(trouble.Unknown, "action"),
			"Look at the target, then run countersign settle PROPOSAL executed|failed."))
	}
	if len(trouble.Stranded) > 0 {
		findings = append(findings, topic.warn("too few people are left to approve: "+some(trouble.Stranded, "action"), "Add an approver, or change the rules."))
	}
	if len(trouble.Failed) > 0 {
		findings = append(findings, topic.warn("paused by a step that failed: "+some(trouble.Failed, "run"),
			"countersign show RUN gives the cause, and countersign retry RUN goes on."))
	}
	if findings == nil {
		findings = append(findings, topic.pass("none is stuck, and no outcome is unknown"))
	}
	return findings
}

func some[ID ~string](ids []ID, noun string) string {
	var shown []string
	for _, id := range ids[:min(len(ids), idsShown)] {
		shown = append(shown, string(id))
	}
	if len(ids) > idsShown {
		shown = append(shown, "…")
	}
	return fmt.Sprintf("%s (%s)", display.Counted(len(ids), noun), strings.Join(shown, ", "))
}
