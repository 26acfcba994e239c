package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// mcpTask is a token's newest MCP run, under the token's lock and its own. A token has one open at a time.
type mcpTask struct {
	tx *store.Tx
	// run is nil if the token has had none.
	run     *store.RunTx
	started bool
	signal  workflows.Signal
}

func (t *mcpTask) open() bool { return t.run != nil && !t.run.Run.Status.Ended() }

// inMCPRun is command, for a caller that does not name its run.
func (c *Control) inMCPRun(ctx context.Context, caller domain.Caller, change func(*mcpTask) error) error {
	var task mcpTask
	err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		task.tx = tx
		if task.run, err = tx.LockMCPRun(ctx, caller.Token); err != nil {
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

// inOpenTask makes a call in the open run, or in a new one. A call never undoes the owner's pause or cancel.
func (c *Control) inOpenTask(ctx context.Context, caller domain.Caller, task *mcpTask, call func(*store.RunTx) error) error {
	if task.run != nil && task.run.Run.Status == domain.RunCancelled {
		return domain.Errorf(domain.CodeWrongState, "the task was cancelled, so stop working on it; when your user asks for new work, begin a new task")
	}
	if err := task.requireUnpaused(); err != nil {
		return err
	}
	if !task.open() {
		if err := c.startTask(ctx, caller, task, domain.WorkItemRequest{Title: "MCP: " + domain.Excerpt(caller.Name, 100)}); err != nil {
			return err
		}
	}
	task.signal = workflows.SignalCall
	return call(task.run)
}

func (t *mcpTask) requireUnpaused() error {
	if t.run == nil || t.run.Run.Status != domain.RunPaused {
		return nil
	}
	return domain.Errorf(domain.CodeWrongState, "the run %s is paused (%s), and only the owner can resume or cancel it; stop, and tell your user", t.run.Run.ID, t.run.Run.Reason)
}

func (c *Control) startTask(ctx context.Context, caller domain.Caller, task *mcpTask, request domain.WorkItemRequest) error {
	request.Instructions = cmp.Or(request.Instructions, "The calls of an outside agent, made over MCP.")
	files, err := policy.CheckWorkItem(request)
	if err != nil {
		return err
	}
	item, err := nextRevision(ctx, task.tx, caller, "", request, files)
	if err != nil {
		return err
	}
	wanted := domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal, Tools: c.mcpToolNames(caller),
		Conditions: domain.Conditions{TaskType: domain.TaskTypeMCP}}
	_, err = c.admit(ctx, task.tx, caller, wanted, func(run *store.RunTx, item domain.WorkItem) error {
		task.run, task.started = run, true
		run.Begin(caller.Actor(), item)
		return nil
	})
	return err
}

// MCPBegin starts a named run for the token's next calls. Repeating the title of the open one returns it.
func (c *Control) MCPBegin(ctx context.Context, caller domain.Caller, request domain.WorkItemRequest) (run *domain.Run, err error) {
	err = c.inMCPRun(ctx, caller, func(task *mcpTask) (err error) {
		if err := task.requireUnpaused(); err != nil {
			return err
		}
		if !task.open() {
			err = c.startTask(ctx, caller, task, request)
		} else if title := task.run.Run.Title; title != request.Title {
			err = domain.Errorf(domain.CodeWrongState, "the task %q is still open; finish it first, or go on within it", title)
		}
		if err == nil {
			run = task.run.Run
		}
		return err
	})
	return run, err
}

// MCPFinish completes the token's open MCP run.
func (c *Control) MCPFinish(ctx context.Context, caller domain.Caller, request domain.FinishRequest) (run *domain.Run, err error) {
	err = c.inMCPRun(ctx, caller, func(task *mcpTask) error {
		if task.run == nil {
			return domain.Errorf(domain.CodeWrongState, "no task is open")
		}
		if err := task.requireUnpaused(); err != nil {
			return err
		}
		run, task.signal = task.run.Run, workflows.SignalFinish
		return recordedIf(domain.CodeBudgetExhausted, task.run.FinishTask(caller.Actor(), request))
	})
	return run, err
}
