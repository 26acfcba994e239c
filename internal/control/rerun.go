package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
)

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
