package workflows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
)

// This file has what a workflow says about itself: summaries, current details, search attributes and the answer to its query.
// None of it decides anything, and it is made only of ids, tool names and codes.

// Summary says in one line of Markdown which run a workflow is for.
func Summary(run domain.Run) string {
	if run.ParentID != nil {
		return childSummary(*run.ParentID)
	}
	return fmt.Sprintf("Run of revision %d of Work Item `%s`, with the %s driver", run.Revision, run.WorkItemID, run.Driver)
}

func childSummary(parent domain.RunID) string { return fmt.Sprintf("Child of `%s`", parent) }

// taskSummary labels an activity, as in "mail_send prp_…, step 4".
func taskSummary(task domain.Task) string {
	if task.Step == 0 {
		return "the whole run"
	}
	step := "step " + strconv.Itoa(task.Step)
	if about := strings.TrimSpace(string(task.Tool) + " " + string(task.ProposalID)); about != "" {
		return about + ", " + step
	}
	return step
}

// details says in Markdown where the run stands. Temporal's UI asks the worker for it, so it adds nothing to the history.
func (r *run) details() string {
	var text strings.Builder
	text.WriteString("The run is **" + string(r.due.Status) + "**")
	if r.due.Reason != "" {
		text.WriteString(": `" + string(r.due.Reason) + "`")
	}
	text.WriteString("\n")
	for _, step := range r.started {
		name, _ := activityFor(step.task.Kind)
		text.WriteString("\n- " + name + ": `" + taskSummary(step.task) + "`")
	}
	for _, timer := range r.due.Timers {
		text.WriteString("\n- Next " + string(timer.Kind) + ": " + timer.At.Format(time.RFC3339))
	}
	return text.String()
}

// live answers LiveQuery.
func (r *run) live() (domain.Live, error) {
	live := domain.Live{Status: r.due.Status, Reason: r.due.Reason, Current: []domain.Task{}, Timers: append([]domain.Timer{}, r.due.Timers...)}
	for _, step := range r.started {
		live.Current = append(live.Current, step.task)
	}
	return live, nil
}

// The names of the search attributes. Both are keywords.
const (
	StatusAttribute = "CountersignStatus"
	ReasonAttribute = "CountersignReason"
)

// Attributes are the values of a workflow's search attributes.
type Attributes struct {
	Status domain.RunStatus `json:"status"`
	Reason domain.Reason    `json:"reason,omitempty"`
}

// Typed returns them as the options that start a workflow take them. For nil it returns none.
func (a *Attributes) Typed() temporal.SearchAttributes {
	if a == nil {
		return temporal.SearchAttributes{}
	}
	return temporal.NewSearchAttributes(a.updates()...)
}

func (a *Attributes) updates() []temporal.SearchAttributeUpdate {
	return []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(StatusAttribute).ValueSet(string(a.Status)),
		temporal.NewSearchAttributeKeyKeyword(ReasonAttribute).ValueSet(string(a.Reason)),
	}
}

// describe brings the current details and the search attributes up to date.
//
// Each change of the attributes costs Temporal an event and a write to its index. So a run that wakes for one short step,
// such as an outside agent's call or one send, is not shown as running in between.
func (r *run) describe(ctx workflow.Context) error {
	workflow.SetCurrentDetails(ctx, r.details())
	if r.due.Status != domain.RunRunning {
		r.stepsSinceWait = 0
	} else if r.stepsSinceWait <= 1 && !slices.ContainsFunc(r.started, func(step startedStep) bool { return step.task.Kind == domain.StepModel }) {
		return nil
	}
	now := Attributes{Status: r.due.Status, Reason: r.due.Reason}
	if r.attributes == nil || *r.attributes == now {
		return nil
	}
	r.attributes = &now
	return workflow.UpsertTypedSearchAttributes(ctx, now.updates()...)
}
