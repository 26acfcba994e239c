package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// This file has the runs that hold an MCP client's calls, which the client knows as tasks. A token can have several open.

const (
	// maxOpenMCPTasks is the most tasks that one token can have open at /mcp.
	maxOpenMCPTasks = 50
	// listedMCPTasks bounds how many a refusal names.
	listedMCPTasks = 10
)

// mcpTask is one request's view of a token's MCP runs, with the token locked.
type mcpTask struct {
	tx     *store.Tx
	caller domain.Caller
	// current are the runs that a request could mean, newest first.
	current []domain.Run
	// run is the one that the request is about, locked. It is nil until one is chosen or started.
	run     *store.RunTx
	started bool
	signal  workflows.Signal
}

func (t *mcpTask) open() bool { return t.run != nil && !t.run.Run.WorkOver() }

// inMCPTask commits a change to one of the token's MCP runs, and then starts or signals its workflow as the task says.
func (c *Control) inMCPTask(ctx context.Context, caller domain.Caller, change func(*mcpTask) error) error {
	var task mcpTask
	err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		task = mcpTask{tx: tx, caller: caller}
		if task.current, err = tx.LockMCPRuns(ctx, caller.Token); err != nil {
			return err
		}
		err = change(&task)
		if task.signal != "" {
			task.run.NeedsWake()
		}
		return err
	})
	if !store.Committed(err) {
		return err
	}
	if task.started {
		notify(ctx, task.run.Run.ID, c.Signaler.Start)
	}
	if task.signal != "" {
		c.signal(ctx, task.run.Run.ID, task.signal)
	}
	return err
}

// choose locks the run that a request names, or else the only one that it could mean. It does not guess among several,
// since a call in the wrong task would escape the pause or the cancellation of its own.
func (t *mcpTask) choose(ctx context.Context, named domain.RunID) (err error) {
	switch {
	case named != "":
		if err := domain.CheckLine(domain.MCPTaskArgument, string(named)); err != nil {
			return err
		}
		if _, err = t.tx.MCPRun(ctx, t.caller.Token, named); domain.CodeOf(err) == domain.CodeNotFound {
			return domain.Invalidf(domain.MCPTaskArgument, "is not a run_id that countersign_begin gave you")
		}
	case len(t.current) == 0:
		return nil
	case len(t.current) == 1:
		named = t.current[0].ID
	default:
		return domain.Invalidf(domain.MCPTaskArgument, "is needed, since you have several tasks; send this again with the run_id of its own: %s", listTasks(t.current))
	}
	if err == nil {
		t.run, err = t.tx.LockRun(ctx, named)
	}
	return err
}

func listTasks(runs []domain.Run) string {
	var words []string
	for _, run := range runs[:min(len(runs), listedMCPTasks)] {
		words = append(words, fmt.Sprintf("%s (%q, %s)", run.ID, domain.Excerpt(run.Title, 80), run.Status))
	}
	return strings.Join(words, ", ")
}

// inOpenTask makes a call in the chosen run, or in a new one. A call never undoes the owner's pause or cancel.
func (c *Control) inOpenTask(ctx context.Context, task *mcpTask, named bool, call func(*store.RunTx) error) error {
	switch {
	case task.open():
		if err := requireUnpaused(*task.run.Run); err != nil {
			return err
		}
	case task.run != nil && task.run.Run.Status == domain.RunCancelled:
		return domain.Errorf(domain.CodeWrongState, "the task was cancelled, so stop working on it; when your user asks for new work, begin a new task")
	case named:
		return domain.Errorf(domain.CodeWrongState, "that task is over; for new work, begin a new task")
	default:
		if err := c.startTask(ctx, task, domain.WorkItemRequest{Title: "MCP: " + domain.Excerpt(task.caller.Name, 100)}); err != nil {
			return err
		}
	}
	task.signal = workflows.SignalCall
	return call(task.run)
}

func requireUnpaused(run domain.Run) error {
	if run.Status != domain.RunPaused {
		return nil
	}
	return domain.Errorf(domain.CodeWrongState, "the run %s is paused (%s), and only the owner can resume or cancel it; stop, and tell your user", run.ID, run.Reason)
}

func (c *Control) startTask(ctx context.Context, task *mcpTask, request domain.WorkItemRequest) error {
	request.Instructions = cmp.Or(request.Instructions, "The calls of an outside agent, made over MCP.")
	files, err := policy.CheckWorkItem(request)
	if err != nil {
		return err
	}
	item, err := nextRevision(ctx, task.tx, task.caller, "", request, files)
	if err != nil {
		return err
	}
	wanted := domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal, Tools: c.mcpToolNames(task.caller),
		Conditions: domain.Conditions{TaskType: domain.TaskTypeMCP}}
	_, err = c.admit(ctx, task.tx, task.caller, wanted, func(run *store.RunTx, item domain.WorkItem) error {
		task.run, task.started = run, true
		run.Begin(task.caller.Actor(), item)
		return nil
	})
	return err
}

// MCPBegin starts a named run beside any that the token has open. Repeating the title of an open one returns it.
// It starts none while another is paused, or an agent could leave a pause or a spent budget behind.
func (c *Control) MCPBegin(ctx context.Context, caller domain.Caller, request domain.WorkItemRequest) (run *domain.Run, err error) {
	err = c.inMCPTask(ctx, caller, func(task *mcpTask) error {
		open := slices.DeleteFunc(task.current, domain.Run.WorkOver)
		if same := slices.IndexFunc(open, func(run domain.Run) bool { return run.Title == request.Title }); same >= 0 {
			run = &open[same]
			return requireUnpaused(*run)
		}
		for _, other := range open {
			if err := requireUnpaused(other); err != nil {
				return err
			}
		}
		if len(open) >= maxOpenMCPTasks {
			slices.Reverse(open)
			return domain.Errorf(domain.CodeWrongState, "%d tasks are open, which is the limit; finish one first. The oldest are %s", len(open), listTasks(open))
		}
		if err := c.startTask(ctx, task, request); err != nil {
			return err
		}
		run = task.run.Run
		return nil
	})
	return run, err
}

// MCPFinish completes one of the token's MCP runs. It need not be named if it is the only one.
func (c *Control) MCPFinish(ctx context.Context, caller domain.Caller, named domain.RunID, request domain.FinishRequest) (run *domain.Run, err error) {
	err = c.inMCPTask(ctx, caller, func(task *mcpTask) (err error) {
		if named == "" && len(task.current) == 0 { // It may be a repeat, whose reply was lost.
			if named, err = task.tx.LastMCPRun(ctx, caller.Token); err != nil {
				return err
			}
		}
		if err := task.choose(ctx, named); err != nil {
			return err
		}
		if task.run == nil {
			return domain.Errorf(domain.CodeWrongState, "no task is open")
		}
		if err := requireUnpaused(*task.run.Run); err != nil {
			return err
		}
		run, task.signal = task.run.Run, workflows.SignalFinish
		return recordedIf(domain.CodeBudgetExhausted, task.run.FinishTask(caller.Actor(), request))
	})
	return run, err
}
