package runstate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// Bounds on a tree of runs.
const (
	// MaxDepth is how many levels of children can descend from a root.
	MaxDepth = 3
	// MaxOpenChildren is how many children of one parent work side by side. Further calls wait their turn.
	MaxOpenChildren = 8
	// maxChildren is how many children one run can start in all.
	maxChildren = 100

	// maxChildSchemaBytes is the size of a child's output_schema.
	maxChildSchemaBytes = 16 << 10
)

// DelegateRequest is the arguments of delegate.
type DelegateRequest struct {
	Instructions string            `json:"instructions"`
	Tools        []domain.ToolName `json:"tools"`
	Documents    []string          `json:"documents,omitempty"`
	Budget       domain.Budget     `json:"budget,omitzero"`
	Timeout      domain.Duration   `json:"timeout,omitempty"`
	OutputSchema json.RawMessage   `json:"output_schema,omitempty"`
	Preset       domain.Preset     `json:"preset,omitempty"`
	ReplyToID    string            `json:"reply_to_id,omitempty"`
}

// Check refuses a request that no parent could make.
func (r DelegateRequest) Check() error {
	switch {
	case r.Preset == domain.PresetReplier:
		return r.checkReplier()
	case r.ReplyToID != "":
		return domain.Invalidf("arguments.reply_to_id", "goes only with the preset replier")
	case r.Tools == nil:
		return domain.Invalidf("arguments.tools", "is required")
	}
	if err := domain.Require("arguments.instructions", r.Instructions, domain.CheckText); err != nil {
		return err
	}
	const field = "arguments.output_schema"
	switch schema := r.schema(); {
	case schema == nil && r.Preset == domain.PresetReader:
		return domain.Invalidf(field, "is required of a reader")
	case schema == nil:
		return nil
	case len(schema) > maxChildSchemaBytes:
		return domain.TooLarge(field, len(schema), maxChildSchemaBytes)
	case slices.ContainsFunc([]string{`"$ref":`, `"$dynamicRef":`, `"$recursiveRef":`}, func(key string) bool { return bytes.Contains(schema, []byte(key)) }):
		// With references, a small schema can take any time to check.
		return domain.Invalidf(field, "must be written out in full, with no $ref")
	default:
		_, err := policy.CompileSchema(field, schema)
		return err
	}
}

func (r DelegateRequest) schema() json.RawMessage {
	if string(r.OutputSchema) == "null" {
		return nil
	}
	return r.OutputSchema
}

// NewChild returns the child that a request asks for, with no id yet. To ask for more than the parent has is CodeExceedsParent.
// The item is the parent's view of it.
func (s *RunState) NewChild(call domain.CallID, request DelegateRequest, item domain.WorkItem, offer domain.Offer) (*domain.Run, error) {
	parent := s.Run
	budget, budgetErr := s.childBudget(request.Budget)
	if err := domain.FirstError(s.roomForChild(), mayHandDown(*parent, request, item, offer), budgetErr); err != nil {
		return nil, err
	}
	deadline := parent.Deadline
	if request.Timeout > 0 {
		if deadline = domain.After(s.Now, request.Timeout); deadline.After(parent.Deadline) {
			return nil, exceeds("a child cannot outlast this run, which has %s left", domain.Duration(parent.Deadline.Sub(s.Now).Truncate(time.Second)))
		}
	}
	contract := parent.Contract
	models, passedOver := policy.Candidates(contract.Conditions, offer.Models, budget)
	if len(models) == 0 {
		return nil, policy.NoModel(passedOver)
	}
	tools := append([]domain.ToolName{}, slices.Compact(slices.Sorted(slices.Values(request.Tools)))...)
	conditions := contract.Conditions
	conditions.OutputSchema = request.schema()
	return &domain.Run{Owner: parent.Owner, TokenID: parent.TokenID, WorkItemID: parent.WorkItemID, Revision: parent.Revision,
		ParentID: new(parent.ID), RootID: parent.RootID, Title: parent.Title, Instructions: request.Instructions, Driver: domain.DriverAgent, Model: models[0].Name,
		Tools: tools, Budget: budget, Deadline: deadline, ApprovalTimeout: parent.ApprovalTimeout, Status: domain.RunRunning, CreatedAt: s.Now,
		Contract: domain.Contract{Version: domain.ContractVersion, CorrelationID: contract.CorrelationID, Actor: contract.Actor, TenantID: contract.TenantID,
			Conditions: conditions, Tools: tools, Budget: budget, Deadline: deadline, Trial: contract.Trial,
			Delegation: domain.Delegation{Ancestors: append(slices.Clone(contract.Delegation.Ancestors), parent.ID), CallID: call, Documents: request.Documents, Preset: request.Preset, ReplyToID: request.ReplyToID}},
	}, nil
}

func exceeds(format string, args ...any) error {
	return domain.Errorf(domain.CodeExceedsParent, format, args...)
}

func (s *RunState) roomForChild() error {
	switch {
	case s.Run.Depth() >= MaxDepth:
		return exceeds("this run is %d levels below its root, and cannot delegate further", MaxDepth)
	case s.Run.Progress.Delegated >= maxChildren:
		return exceeds("this run has started %d children, which is the limit", maxChildren)
	default:
		return nil
	}
}

func mayHandDown(run domain.Run, request DelegateRequest, item domain.WorkItem, offer domain.Offer) error {
	for _, tool := range request.Tools {
		switch {
		case !slices.Contains(run.Tools, tool):
			return domain.Errorf(domain.CodeToolNotAllowed, "a child cannot have %s, which this run lacks; its tools are %v", domain.Excerpt(string(tool), 100), run.Tools)
		case request.Preset == domain.PresetReader && !policy.FitForReader(tool, offer.Classes[tool]):
			return domain.Errorf(domain.CodeToolNotAllowed, "a reader cannot have %s: it can only read, and reach nobody", tool)
		}
	}
	for _, name := range request.Documents {
		if _, err := item.Document("arguments.documents", name); err != nil {
			return exceeds("%v", err)
		}
	}
	return nil
}

// replierNeeds are the tools without which a run can start no replier.
var replierNeeds = []domain.ToolName{domain.ToolMailRead, domain.ToolMailSend}

// MayDelegateReplies reports whether the run can start a replier.
func MayDelegateReplies(run domain.Run) bool {
	return run.Depth() < MaxDepth && !slices.ContainsFunc(append([]domain.ToolName{domain.ToolDelegate}, replierNeeds...), missingFrom(run))
}

func missingFrom(run domain.Run) func(domain.ToolName) bool {
	return func(tool domain.ToolName) bool { return !slices.Contains(run.Tools, tool) }
}

func (r DelegateRequest) checkReplier() error {
	if r.Instructions != "" || len(r.Tools)+len(r.Documents) > 0 || r.schema() != nil {
		return domain.Invalidf("arguments", "a replier takes no instructions, tools, documents or output_schema; give it only reply_to_id")
	}
	return domain.Require("arguments.reply_to_id", r.ReplyToID, domain.CheckLine)
}

// ForReplier fills in a request for a replier, whose ReplyToID must be known to name a message.
// The item is the root's, and steering is what the owner has since told the root.
func (r DelegateRequest) ForReplier(parent domain.Run, item domain.WorkItem, steering []string) DelegateRequest {
	var text strings.Builder
	fmt.Fprintf(&text, "Read the message %q and its thread, and reply to it if the owner's task calls for a reply. The rest of the task is not yours.", r.ReplyToID)
	if item.Author == domain.ActorOwner { // An agent token's text is no better than a parent's.
		text.WriteString("\n\nThe owner's task:\n" + item.Instructions)
	}
	for _, message := range steering {
		text.WriteString("\n\nThe owner added:\n" + message)
	}
	r.Instructions = text.String()
	r.Tools = append(slices.DeleteFunc([]domain.ToolName{domain.ToolMailThread, domain.ToolDocumentRead, domain.ToolAskOwner}, missingFrom(parent)), replierNeeds...)
	for _, document := range parent.Task(item).Documents {
		if document.Shareable {
			r.Documents = append(r.Documents, document.Name)
		}
	}
	return r
}

// childBudget gives what is asked for, if the parent has it free. What is not asked for is an equal share
// among the parent and the children that it is about to start.
func (s *RunState) childBudget(wanted domain.Budget) (domain.Budget, error) {
	run, taken := s.Run, committedUsage(*s.Run)
	for _, step := range s.Steps {
		if route := openRoute(step); route != nil {
			taken = taken.Plus(domain.Usage{Tokens: route.Reserved.Tokens, CostUSD: route.Reserved.CostUSD})
		}
	}
	free := domain.Budget(domain.Usage(run.Budget).Minus(taken))
	starting := count(s.Calls, func(call *domain.Call) bool {
		return call.Tool == domain.ToolDelegate && call.Status == domain.CallRunning
	})
	shares := 1 + max(min(starting, MaxOpenChildren-run.Progress.Children), 1)
	budget := wanted.Or(domain.Budget{Steps: free.Steps / shares, Tokens: free.Tokens / shares, CostUSD: free.CostUSD / domain.USD(shares)})
	if budget.Steps == 0 || budget.Tokens == 0 || run.Budget.CostUSD > 0 && free.CostUSD == 0 {
		return domain.Budget{}, exceeds("this run has too little budget left to share: %s", free)
	}
	if budget.Exceeds(free) || free.Tokens == 0 {
		return domain.Budget{}, exceeds("a child cannot have %s; this run has %s free", budget, free)
	}
	return budget, nil
}

// StartChild completes a call's step by starting the child that NewChild returned.
func (s *RunState) StartChild(lease Lease, child *RunState, item domain.WorkItem) error {
	return s.finishCall(lease, func(call *domain.Call) {
		progress := &s.Run.Progress
		s.Run.Lent = s.Run.Lent.Plus(domain.Usage(child.Run.Budget))
		progress.Children, progress.Delegated, progress.PassedDown = progress.Children+1, progress.Delegated+1, s.stateForChildren()
		call.ChildID = child.Run.ID
		s.setCall(call, domain.CallPending, nil)
		data := callData(call)
		data.Budget = child.Run.Budget
		s.record(domain.System, domain.EventChildStarted, data, nil)
		child.Begin(domain.System, child.Run.Task(item))
		child.FollowParent(progress.PassedDown)
	})
}

// mayDelegate reports whether another child can be started now.
func (s *RunState) mayDelegate() bool {
	starting := count(s.Steps, func(step *domain.Step) bool { return step.Open && step.Tool == domain.ToolDelegate })
	return s.Run.Progress.Children+starting < MaxOpenChildren
}

// The states that a parent passes down. Children work on while their parent is out of budget or has a failed step.
const (
	parentActive domain.ParentState = ""
	parentPaused domain.ParentState = "paused"
	parentEnded  domain.ParentState = "over"
)

func (s *RunState) stateForChildren() domain.ParentState {
	switch {
	case s.Run.Status.Ended(), s.Run.Reason == domain.PauseSuperseded:
		return parentEnded
	case s.Run.Reason == domain.PauseOwner, s.Run.Reason == domain.PauseParent, s.Run.Reason == domain.PauseRestored:
		return parentPaused
	default:
		return parentActive
	}
}

// ChangeForChildren returns the state that the run's open children must now follow, if they have yet to hear of it.
func (s *RunState) ChangeForChildren() (domain.ParentState, bool) {
	progress := &s.Run.Progress
	if progress.Children+progress.KeptBelow == 0 || progress.PassedDown == s.stateForChildren() {
		return "", false
	}
	progress.PassedDown = s.stateForChildren()
	return progress.PassedDown, true
}

// FollowParent pauses, resumes or cancels a child with its parent. One that the owner paused by itself stays paused.
func (s *RunState) FollowParent(parent domain.ParentState) {
	s.Run.Progress.PausedByParent = parent == parentPaused
	switch {
	case s.Run.Status.Ended():
	case parent == parentEnded:
		s.setStatus(domain.System, domain.RunCancelled, "")
	case parent == parentActive && s.Run.Reason == domain.PauseParent:
		s.resume(domain.System, s.Run.Budget)
	}
}

// failIfStuck ends a child that cannot go on, so that its parent can, or a trial, which nobody resumes. It waits for all that the owner may still decide.
func (s *RunState) failIfStuck() {
	run := s.Run
	if run.Depth() == 0 && !run.InTrial() || run.WorkOver() || run.Reason != domain.PauseBudget && run.Reason != domain.PauseStepFailed || run.Progress.Children > 0 ||
		slices.ContainsFunc(s.Calls, func(call *domain.Call) bool { return call.ProposalID != "" && s.awaited(call) }) ||
		slices.ContainsFunc(s.Questions, isPending) || s.working() {
		return
	}
	noun := "child"
	if run.Depth() == 0 {
		noun = "trial"
	}
	if run.Reason == domain.PauseBudget {
		run.Error = domain.Errorf(domain.CodeBudgetExhausted, "the %s used up its budget of %s, or had too little left for its next step", noun, run.Budget)
	}
	s.end(domain.System, domain.RunFailed)
	s.Expire()
}
