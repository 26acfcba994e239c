package control

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// StartRun admits a run and starts its workflow.
func (c *Control) StartRun(ctx context.Context, caller domain.Caller, key Key, request domain.RunRequest) (*domain.Run, error) {
	if err := domain.Require("work_item_id", string(request.WorkItemID), domain.CheckLine); err != nil {
		return nil, err
	}
	return c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "run", request, func() (domain.RunID, error) { return c.admitNew(ctx, tx, caller, request) })
	})
}

// Work is a new Work Item together with its first run.
type Work struct {
	Item domain.WorkItemRequest
	Run  domain.RunRequest
}

// StartWork makes a Work Item and starts a run on it, or does neither.
func (c *Control) StartWork(ctx context.Context, caller domain.Caller, key Key, work Work) (*domain.Run, error) {
	files, err := policy.CheckWorkItem(work.Item)
	if err != nil {
		return nil, err
	}
	return c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "work", work, func() (domain.RunID, error) {
			item, err := nextRevision(ctx, tx, caller, "", work.Item, files)
			if err != nil {
				return "", err
			}
			work.Run.WorkItemID = item.ID
			return c.admitNew(ctx, tx, caller, work.Run)
		})
	})
}

// start commits the run that create adds, and starts its workflow.
func (c *Control) start(ctx context.Context, caller domain.Caller, create func(*store.Tx) (domain.RunID, error)) (*domain.Run, error) {
	var id domain.RunID
	added := false
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		id, err = create(tx)
		added = tx.Added(id)
		return err
	}); err != nil {
		return nil, err
	}
	run, err := c.Store.Run(ctx, id)
	if added {
		notify(ctx, id, c.Signaler.Start)
	} else {
		c.signal(ctx, id, workflows.SignalWake) // A repeated request may name a run that is over, and needs no workflow.
	}
	return run, err
}

func (c *Control) admitNew(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.RunRequest) (domain.RunID, error) {
	profile, err := admittedProfile(ctx, tx.Queries, caller, request.Profile, request.ProfileVersion)
	if err != nil {
		return "", err
	}
	return c.admit(ctx, tx, caller, policy.ApplyProfile(profile, request), func(run *store.RunTx, item domain.WorkItem) error {
		run.Begin(caller.Actor(), item)
		return nil
	})
}

// admit checks a request and adds its run. The begin function records how the run starts.
func (c *Control) admit(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.RunRequest, begin func(*store.RunTx, domain.WorkItem) error) (domain.RunID, error) {
	return admitWithin(ctx, tx, caller, c.offer(caller), request, begin)
}

func admitWithin(ctx context.Context, tx *store.Tx, caller domain.Caller, offer domain.Offer, request domain.RunRequest, begin func(*store.RunTx, domain.WorkItem) error) (domain.RunID, error) {
	item, err := tx.LockWorkItem(ctx, caller, request.WorkItemID)
	if err != nil {
		return "", err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return "", err
	}
	admitted, err := policy.Admit(request, caller, *item, offer, now)
	if err != nil {
		return "", err
	}
	run, err := tx.AddRun(ctx, *admitted)
	if err != nil {
		return "", err
	}
	run.NeedsWake()
	return run.Run.ID, begin(run, *item)
}

// PreviewRun returns the request that a person's choices come to, or the reason why such a run would not be admitted.
// It changes nothing, so it can be asked before the Work Item is made.
func (c *Control) PreviewRun(ctx context.Context, caller domain.Caller, choices domain.RunChoices) (request domain.RunRequest, err error) {
	if err := domain.FirstError(caller.RequireOwner("start a run of the built-in agent"), domain.CheckLine("work_item_id", string(choices.WorkItemID))); err != nil {
		return request, err
	}
	var again domain.RunRequest
	if choices.WorkItemID != "" {
		if again, err = c.Rerun(ctx, caller, choices.WorkItemID); err != nil {
			return request, err
		}
	}
	profile, err := admittedProfile(ctx, c.Store.Queries, caller, choices.Profile, choices.ProfileVersion)
	if err != nil {
		return request, err
	}
	request = policy.RequestFor(choices, profile, again)
	_, err = policy.Admit(request, caller, domain.WorkItem{}, c.offer(caller), time.Now())
	return request, err
}

// Rerun returns the request that runs a Work Item again as its last run was. It is bare if the Work Item has had no run.
func (c *Control) Rerun(ctx context.Context, caller domain.Caller, id domain.WorkItemID) (domain.RunRequest, error) {
	bare := domain.RunRequest{WorkItemID: id, Driver: domain.DriverAgent}
	if err := caller.RequireOwner("run a Work Item again"); err != nil {
		return bare, err
	}
	if err := c.requireWorkItem(ctx, caller, id); err != nil {
		return bare, err
	}
	// The agent's own come first, since a later run may only have proposed one of its actions again.
	for _, driver := range []domain.Driver{domain.DriverAgent, domain.DriverExternal} {
		runs, err := c.Runs(ctx, caller, domain.RunFilter{WorkItemID: id, Roots: true, Driver: driver}, domain.PageRequest{Limit: 1})
		if err != nil {
			return bare, err
		}
		if len(runs.Items) > 0 {
			return rerunOf(ctx, c.Store.Queries, runs.Items[0])
		}
	}
	return bare, nil
}

func rerunOf(ctx context.Context, q store.Queries, last domain.Run) (domain.RunRequest, error) {
	named := last.Contract.Profile
	history, err := q.AllAdmissions(ctx, last.Owner, named.Name)
	if err != nil {
		return domain.RunRequest{}, err
	}
	was, err := q.ProfileOrNone(ctx, last.Owner, named.Name, named.Version)
	if err != nil {
		return domain.RunRequest{}, err
	}
	now, err := q.ProfileOrNone(ctx, last.Owner, named.Name, history.ForRerun(named.Version))
	if err != nil {
		return domain.RunRequest{}, err
	}
	return policy.Rerun(last, was, now), nil
}

// Steer gives the agent the owner's message for its next turn.
func (c *Control) Steer(ctx context.Context, caller domain.Caller, key Key, id domain.RunID, request domain.SteerRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("steer a run"); err != nil {
		return nil, err
	}
	return c.steer(ctx, caller, keyed(ctx, caller, key, "steer "+string(id), request), id, request)
}

func (c *Control) steer(ctx context.Context, caller domain.Caller, once runOnce, id domain.RunID, request domain.SteerRequest) (*domain.Run, error) {
	return c.command(ctx, caller, id, workflows.SignalSteer, func(tx *store.RunTx) error {
		_, err := once(tx.Tx, func() (domain.RunID, error) { return id, tx.Steer(caller.Actor(), request) })
		return err
	})
}

// FollowUp starts a new run where another left off. It uses the newest revision, and the settings that a rerun would have.
func (c *Control) FollowUp(ctx context.Context, caller domain.Caller, key Key, id domain.RunID, request domain.FollowUpRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("follow up a run"); err != nil {
		return nil, err
	}
	return c.startFollowUp(ctx, caller, keyed(ctx, caller, key, "follow-up of "+string(id), request), id, request)
}

func (c *Control) startFollowUp(ctx context.Context, caller domain.Caller, once runOnce, id domain.RunID, request domain.FollowUpRequest) (*domain.Run, error) {
	old, err := c.ownedRun(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	run, err := c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return once(tx, func() (domain.RunID, error) { return c.followUp(ctx, tx, caller, *old, request) })
	})
	if err == nil && run.ID != id && !old.WorkOver() {
		notify(ctx, id, c.Signaler.Cancel)
	}
	return run, err
}

func (c *Control) followUp(ctx context.Context, tx *store.Tx, caller domain.Caller, of domain.Run, request domain.FollowUpRequest) (domain.RunID, error) {
	// The Work Item's lock comes before any run's.
	if _, err := tx.LockWorkItem(ctx, caller, of.WorkItemID); err != nil {
		return "", err
	}
	old, err := tx.LockRun(ctx, of.ID)
	if err != nil {
		return "", err
	}
	if !old.Run.Status.Ended() {
		old.NeedsWake()
	}
	if err := old.FollowUp(caller.Actor(), request); err != nil {
		return "", err
	}
	again, err := rerunOf(ctx, tx.Queries, *old.Run)
	if err != nil {
		return "", err
	}
	for earlier := old.Run; !request.Fresh && earlier.Contract.Carried; {
		if earlier, err = tx.Run(ctx, earlier.Contract.Follows); err != nil {
			return "", err
		}
		if !earlier.CanCarryContext() {
			return "", domain.Invalidf("fresh", "must be set, since part of this run's context has been erased")
		}
	}
	return c.admit(ctx, tx, caller, again, func(run *store.RunTx, item domain.WorkItem) error {
		run.Run.Contract.Follows, run.Run.Contract.Carried = of.ID, !request.Fresh
		run.Run.Contract.ToolsChosen = of.Contract.ToolsChosen
		run.Begin(caller.Actor(), item)
		if !request.Fresh {
			transcript, err := tx.Transcript(ctx, of.ID, 0)
			if err != nil {
				return err
			}
			run.CarryContext(old.RunState, transcript)
			if err := run.CarryFiles(ctx, of.ID); err != nil {
				return err
			}
		}
		if strings.TrimSpace(request.Message) == "" {
			return nil
		}
		return run.Steer(caller.Actor(), domain.SteerRequest{Message: request.Message})
	})
}

// StartSample puts the sample mail in the caller's local mailbox and starts the sample task on it.
// With no model, it makes the calls of the demo's script as an external driver, and the run ends once each mail has an outcome.
func (c *Control) StartSample(ctx context.Context, caller domain.Caller, key Key) (*domain.Run, error) {
	if err := caller.RequireOwner("start the sample task"); err != nil {
		return nil, err
	}
	connected, err := c.Connections.MailConnection(ctx, caller.Owner)
	if err != nil {
		return nil, err
	}
	if connected != nil {
		return nil, domain.Errorf(domain.CodeWrongState, "the sample task is for the local mailbox, and you use %s", connected.Provider.Title())
	}
	local, err := c.Mail.Local.Of(caller.Owner)
	if err != nil {
		return nil, err
	}
	if err := demo.Deliver(local.Inbox()); err != nil {
		return nil, err
	}
	work := Work{Item: demo.Task(), Run: domain.RunRequest{Driver: domain.DriverAgent}}
	if len(c.Models()) > 0 {
		return c.StartWork(ctx, caller, key, work)
	}
	work.Run.Driver, work.Item.Title = domain.DriverExternal, work.Item.Title+" (a script, no model)"
	run, err := c.StartWork(ctx, caller, key, work)
	if err != nil {
		return nil, err
	}
	for i, request := range demo.Script() {
		request.Key = fmt.Sprintf("%s %d", run.ID, i) // So that a repeated request repeats no call, and another sample makes its own.
		if _, err := c.Submit(context.WithoutCancel(ctx), caller, "", run.ID, request); err != nil {
			return run, err
		}
	}
	return c.command(context.WithoutCancel(ctx), caller, run.ID, workflows.SignalFinish, func(tx *store.RunTx) error {
		tx.FinishAfterCalls(demo.Answer)
		return nil
	})
}
