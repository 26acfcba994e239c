package domain

import (
	"time"
)

// RunStatus is where a run stands. Only RunCompleted means that it finished its work.
type RunStatus string

// The first three are open; the rest are ends.
const (
	// RunRunning means that a step is in progress.
	RunRunning RunStatus = "running"
	// RunWaiting means that it goes on by itself once what its reason names has come.
	RunWaiting RunStatus = "waiting"
	// RunPaused means that it starts no step until it is resumed or retried. Its clocks keep running.
	RunPaused RunStatus = "paused"
	// RunCompleted means that the driver finished, with no proposal open. That says nothing of how well.
	RunCompleted RunStatus = "completed"
	// RunFailed means that a child or a trial could not go on. Any other run pauses instead, with its work kept.
	RunFailed RunStatus = "failed"
	// RunCancelled means that a person, its agent token or an operator ended it.
	RunCancelled RunStatus = "cancelled"
	// RunExpired means that its deadline ended it.
	RunExpired RunStatus = "expired"
)

// Ended reports whether the status is final.
func (s RunStatus) Ended() bool { return !s.Active() && s != RunPaused }

// Active reports whether the run is neither paused nor ended.
func (s RunStatus) Active() bool { return s == RunRunning || s == RunWaiting }

// Reason says what a run waits for, or why it is paused.
type Reason string

// What a run can wait for.
const (
	// WaitApproval means that it waits for a decision on a proposal.
	WaitApproval Reason = "approval"
	// WaitQuestion means that it waits for the owner's answer.
	WaitQuestion Reason = "question"
	// WaitCaller means that it waits for its external driver's next call, or for the claim or report of a caller that carries out an action.
	WaitCaller Reason = "caller"
	// WaitChild means that it waits for a run that it delegated to.
	WaitChild Reason = "child"
	// WaitConnection means that it waits for an account to be connected again.
	WaitConnection Reason = "connection"
	// WaitLimit means that it waits out a provider's rate limit, or the owner's limit on model use.
	WaitLimit Reason = "limit"
	// WaitOutage means that it waits for a service that is down.
	WaitOutage Reason = "outage"
	// WaitHeld means that it waits since its approved actions are held, after unknown outcomes in a row.
	WaitHeld Reason = "sends_held"
	// WaitTurn means that it is a trial, and waits while others are running.
	WaitTurn Reason = "turn"
	// WaitScheduled means that it waits for the time of an approved mail.
	WaitScheduled Reason = "scheduled"
)

// Why a run can be paused.
const (
	// PauseOwner means that it is paused since its owner or an admin asked.
	PauseOwner Reason = "owner"
	// PauseParent means that it is a child, and is paused with an ancestor.
	PauseParent Reason = "parent"
	// PauseRecorded means that it is paused after an advance recorded its step.
	PauseRecorded Reason = "recorded"
	// PauseBudget means that it is paused until it is resumed with a higher budget.
	PauseBudget Reason = "budget_exhausted"
	// PauseSuperseded means that it is paused for good, since its Work Item has a newer revision.
	PauseSuperseded Reason = "revision_superseded"
	// PauseStepFailed means that it is paused since a step failed for good, or the agent keeps repeating itself. Mend the cause and retry.
	PauseStepFailed Reason = "step_failed"
	// PauseRestored means that it is paused since the records were restored from a backup. Resume or cancel it.
	PauseRestored Reason = "restored"
)

// Driver says what supplies a run's calls.
type Driver string

// The built-in model loop, or a person or program over HTTP.
const (
	DriverAgent    Driver = "agent"
	DriverExternal Driver = "external"
)

// Run is one piece of work on one revision of a Work Item. Its Contract is fixed when it is admitted, and says which tools,
// models and budget it may use. Its driver then makes calls until the run ends. Only domain/runstate changes a run.
type Run struct {
	ID              RunID      `json:"id"`
	Owner           Owner      `json:"owner"`
	TokenID         TokenID    `json:"token_id" doc:"The token with which it was made."`
	WorkItemID      WorkItemID `json:"work_item_id"`
	Revision        int        `json:"revision"`
	ParentID        *RunID     `json:"parent_id" doc:"Null for a run that a caller started."`
	RootID          RunID      `json:"root_id" doc:"The run that a caller started: this one, or its first ancestor."`
	Title           string     `json:"title"`
	Instructions    string     `json:"instructions,omitempty" doc:"What a child's parent asked of it."`
	Driver          Driver     `json:"driver" enum:"agent,external"`
	Model           string     `json:"model,omitempty" doc:"The model of the latest turn."`
	Tools           []ToolName `json:"tools" nullable:"false"`
	Budget          Budget     `json:"budget"`
	Deadline        time.Time  `json:"deadline"`
	ApprovalTimeout Duration   `json:"approval_timeout"`
	Contract        Contract   `json:"contract"`
	Status          RunStatus  `json:"status" enum:"running,waiting,paused,completed,failed,cancelled,expired"`
	Reason          Reason     `json:"reason" doc:"What the run waits for: approval, question, caller, child, connection, limit, outage, sends_held, scheduled or turn. Or why it is paused: owner, parent, recorded, budget_exhausted, revision_superseded, step_failed or restored."`
	Ending          RunStatus  `json:"ending,omitempty" enum:"completed,failed,expired" doc:"Set while its work is over and it stays open only for scheduled mail: the status that it will then take."`
	Error           *Error     `json:"error,omitempty" doc:"The failure that paused the run, or ended a child."`
	Delay           *Delay     `json:"delay,omitempty" doc:"Set while a step waits for a service or a limit, even if others go on."`
	Usage           Usage      `json:"usage" doc:"With that of the children that have ended."`
	Lent            Usage      `json:"lent,omitzero" doc:"The budgets of its open children."`
	Needs           *Amount    `json:"needs,omitempty" doc:"What the next turn must reserve, while the budget has no room for it."`
	StepsNeeded     int        `json:"steps_needed,omitempty" doc:"The budget of steps that a script's batch needs to reach its end, while the run has less."`
	Answer          string     `json:"answer" doc:"What the driver finished with."`
	Verdict         *Verdict   `json:"verdict,omitempty" doc:"The newest verdict on the run itself."`
	CreatedAt       time.Time  `json:"created_at"`
	EndedAt         time.Time  `json:"ended_at,omitzero"`
	ErasedAt        time.Time  `json:"erased_at,omitzero" doc:"When its content was erased."`
	ErasedBy        *Actor     `json:"erased_by,omitempty" doc:"Who asked for that. Absent if its retention ended."`

	Progress Progress `json:"-"`
}

// MayAct reports whether an approved action may be claimed. A spent budget stops steps, not actions.
// Nor does a child's failed step, since the child ends only once its actions are finished.
func (r Run) MayAct() bool {
	return r.Status.Active() || r.Reason == PauseBudget || r.Reason == PauseStepFailed && r.Depth() > 0
}

// CanResume reports whether the run is paused in a way that Resume ends with no more budget.
func (r Run) CanResume() bool {
	return r.Status == RunPaused && r.Reason != PauseSuperseded && r.Reason != PauseParent && r.Reason != PauseBudget
}

// NeedsFollowUp reports whether the run will take no more turns, so that only a new run can go on with its work.
func (r Run) NeedsFollowUp() bool { return r.WorkOver() || r.Reason == PauseSuperseded }

// CanCarryContext reports whether a follow-up can begin with this run's context.
func (r Run) CanCarryContext() bool { return r.Contract.Memory == MemoryCarry && !r.Erased() }

// Lifetime is the time that the run was given.
func (r Run) Lifetime() Duration {
	return Duration(max(r.Deadline.Sub(r.CreatedAt).Round(time.Minute), time.Minute))
}

// CanRetry reports whether Retry has something to do for the run: a step has failed, or waits for a service or a limit.
func (r Run) CanRetry() bool {
	return r.Reason == PauseStepFailed || r.Reason == WaitLimit || r.Delay != nil
}

// Author returns who makes the run's calls.
func (r Run) Author() Actor {
	if r.Driver == DriverAgent {
		return Actor{Kind: ActorModel, Name: r.Model}
	}
	return r.Contract.Actor
}

// RunFilter narrows a list of runs.
type RunFilter struct {
	Owner         PersonID     `query:"owner" doc:"A person's id or name."`
	Status        RunStatus    `query:"status" enum:"running,waiting,paused,completed,failed,cancelled,expired"`
	Restored      bool         `query:"restored" doc:"Lists the runs that a restore has paused, trials too."`
	Delayed       bool         `query:"delayed" doc:"Lists the runs that have a delay."`
	WorkItemID    WorkItemID   `query:"work_item_id"`
	RoutineID     RoutineID    `query:"routine_id" doc:"Lists the runs that a routine started."`
	ParentID      RunID        `query:"parent_id"`
	RootID        RunID        `query:"root_id" doc:"Lists a whole tree, the root too."`
	Roots         bool         `query:"roots" doc:"Leaves children out."`
	EvaluationID  EvaluationID `query:"evaluation_id" doc:"Lists an evaluation's trials, which are otherwise left out unless a parent or a root is named."`
	Driver        Driver       `query:"driver" enum:"agent,external"`
	TaskType      string       `query:"task_type"`
	CorrelationID string       `query:"correlation_id"`
	RequestID     string       `query:"request_id"`
	Search        string       `query:"search" maxLength:"200" doc:"Words that must all occur in the id, title, instructions or answer, in any letter case."`
}

// ResumeRequest lets a paused run go on.
type ResumeRequest struct {
	Budget Budget `json:"budget,omitzero" doc:"A higher budget for the whole run, including what it has spent."`
}

// FinishRequest completes an external run.
type FinishRequest struct {
	Answer string `json:"answer,omitempty"`
}

// SteerRequest is a message from the owner to the agent.
type SteerRequest struct {
	Message string `json:"message"`
}

// FollowUpRequest begins a new run, on the newest revision, where another left off.
type FollowUpRequest struct {
	Message string `json:"message,omitempty" doc:"What to do now. Without one, the run is simply started again."`
	Fresh   bool   `json:"fresh,omitempty" doc:"Start with none of the old run's context."`
}

// AdvanceRequest records one internal step on the strength of a verdict.
type AdvanceRequest struct {
	VerdictID VerdictID `json:"verdict_id"`
}

// MaxBulk is how many runs or proposals one request may name.
const MaxBulk = 500

// RunsRequest names several runs. Each is dealt with apart from the rest.
type RunsRequest struct {
	IDs []RunID `json:"ids" minItems:"1" maxItems:"500" nullable:"false"`
}

// ResumeRunsRequest resumes several runs. A budget, if given, is for each of them.
type ResumeRunsRequest struct {
	IDs []RunID `json:"ids" minItems:"1" maxItems:"500" nullable:"false"`
	ResumeRequest
}

// RunsResult says what came of each run, in order.
type RunsResult struct {
	Items []RunsItem `json:"items" nullable:"false"`
}

// RunsItem has the run's new status, or why the request was refused for it.
type RunsItem struct {
	ID     RunID     `json:"id"`
	Status RunStatus `json:"status,omitempty"`
	Reason Reason    `json:"reason,omitempty"`
	Error  *Error    `json:"error,omitempty"`
}

// Task is work for one activity. Step is zero for a verdict on the run itself.
type Task struct {
	RunID RunID    `json:"run_id"`
	Step  int      `json:"step,omitempty"`
	Kind  StepKind `json:"kind"`
	// Tool is empty unless the run has such a tool, since any other name is only what a driver wrote.
	Tool       ToolName   `json:"tool,omitempty"`
	ProposalID ProposalID `json:"proposal_id,omitempty"`
	// Local is set on a step that needs nothing but the database.
	Local bool `json:"local,omitempty"`
}

// Same reports whether both tasks are for one step. Their other fields only describe it, and can differ across an upgrade.
func (t Task) Same(other Task) bool {
	return t.RunID == other.RunID && t.Step == other.Step && t.Kind == other.Kind
}

// TimerKind says why a run will wake.
type TimerKind string

// The run's deadline, a proposal's expiry, the end of a step's wait, the end of a caller's time to report, or the time of a mail.
const (
	TimerDeadline TimerKind = "deadline"
	TimerExpiry   TimerKind = "expiry"
	TimerReport   TimerKind = "report"
	TimerRetry    TimerKind = "retry"
	TimerSend     TimerKind = "send"
)

// Timer is a moment at which a run changes by itself.
type Timer struct {
	Kind TimerKind `json:"kind" enum:"deadline,expiry,retry,report,send"`
	At   time.Time `json:"at"`
}

// Live is the workflow's own view of its run.
type Live struct {
	Status  RunStatus `json:"status"`
	Reason  Reason    `json:"reason" doc:"What the run waits for, or why it is paused."`
	Current []Task    `json:"current" nullable:"false" doc:"The steps in flight."`
	Timers  []Timer   `json:"timers" nullable:"false"`
	Text    string    `json:"text,omitempty" doc:"What the model has written so far in the turn in flight. It comes from the database."`
}
