package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// StartRun starts a run.
func (c *Client) StartRun(ctx context.Context, request domain.RunRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, "/runs", request)
}

// Run returns a run.
func (c *Client) Run(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return get[domain.Run](ctx, c, at("runs", id))
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, filter domain.RunFilter) List[domain.Run] {
	return list[domain.Run](ctx, c, "/runs", map[string]string{
		"status": string(filter.Status), "work_item_id": string(filter.WorkItemID), "parent_id": string(filter.ParentID), "root_id": string(filter.RootID), "roots": strconv.FormatBool(filter.Roots),
		"owner": string(filter.Owner), "restored": strconv.FormatBool(filter.Restored),
		"driver": string(filter.Driver), "search": filter.Search, "evaluation_id": string(filter.EvaluationID),
		"task_type": filter.TaskType, "request_id": filter.RequestID, "correlation_id": filter.CorrelationID,
	})
}

// Steps lists the steps of a run with their attempts.
func (c *Client) Steps(ctx context.Context, id domain.RunID) List[domain.Step] {
	return list[domain.Step](ctx, c, at("runs", id)+"/steps", nil)
}

// Live returns the workflow's own view of a run.
func (c *Client) Live(ctx context.Context, id domain.RunID) (domain.Live, error) {
	return get[domain.Live](ctx, c, at("runs", id)+"/live")
}

// Assure returns a verdict on the run itself.
func (c *Client) Assure(ctx context.Context, id domain.RunID) (domain.Verdict, error) {
	return exchange[domain.Verdict](ctx, c, http.MethodPost, at("runs", id)+"/assure", nil)
}

// Advance records one internal step, after which the run is paused.
func (c *Client) Advance(ctx context.Context, id domain.RunID, request domain.AdvanceRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, at("runs", id)+"/advance", request)
}

// Pause stops new steps and new claims.
func (c *Client) Pause(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return exchange[domain.Run](ctx, c, http.MethodPost, at("runs", id)+"/pause", nil)
}

// Resume lets a paused run go on.
func (c *Client) Resume(ctx context.Context, id domain.RunID, request domain.ResumeRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, at("runs", id)+"/resume", request)
}

// Retry tries a failed step again.
func (c *Client) Retry(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return exchange[domain.Run](ctx, c, http.MethodPost, at("runs", id)+"/retry", nil)
}

// Cancel ends a run. Once it has returned, nothing new is claimed.
func (c *Client) Cancel(ctx context.Context, id domain.RunID) (domain.Run, error) {
	return exchange[domain.Run](ctx, c, http.MethodPost, at("runs", id)+"/cancel", nil)
}

// Finish completes an external run.
func (c *Client) Finish(ctx context.Context, id domain.RunID, request domain.FinishRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, at("runs", id)+"/finish", request)
}

// Steer gives the agent a message for its next turn.
func (c *Client) Steer(ctx context.Context, id domain.RunID, request domain.SteerRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, at("runs", id)+"/steer", request)
}

// FollowUp starts a new run, on the newest revision, where an ended or superseded one left off.
func (c *Client) FollowUp(ctx context.Context, id domain.RunID, request domain.FollowUpRequest) (domain.Run, error) {
	return post[domain.Run](ctx, c, at("runs", id)+"/follow-up", request)
}
