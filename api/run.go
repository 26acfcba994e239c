package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

type runsInput struct {
	domain.RunFilter
	domain.PageRequest
}

func (a *api) runs() {
	route(a, post("/runs", "startRun", "Start a run").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.RunRequest]) (*domain.Run, error) {
			return a.control.StartRun(ctx, caller, in.Key, in.Body)
		})
	route(a, post("/runs/preview", "previewRun", "Get the request that a person's choices come to, or the reason why it would be refused"), bodyOnly(a.control.PreviewRun))
	route(a, get("/runs", "listRuns", "List runs, newest first"),
		func(ctx context.Context, caller domain.Caller, in *runsInput) (domain.Page[domain.Run], error) {
			return a.control.Runs(ctx, caller, in.RunFilter, in.PageRequest)
		})
	route(a, get("/runs/{id}", "getRun", "Read a run"), byID(a.control.Run))
	route(a, get("/runs/{id}/steps", "listSteps", "List a run's steps with their attempts"), paged(a.control.Steps))
	route(a, get("/runs/{id}/live", "getLive", "Ask the workflow for its own view"), byID(a.control.Live))
	route(a, post("/runs/{id}/assure", "assureRun", "Get a verdict on the run itself"), byID(a.control.Assure))
	route(a, post("/runs/{id}/advance", "advanceRun", "Record one internal step, then pause"), withBody(a.control.Advance))
	route(a, post("/runs/{id}/pause", "pauseRun", "Pause a run"), byID(a.control.Pause))
	route(a, post("/runs/{id}/resume", "resumeRun", "Resume a run, with a higher budget if given"), withOptionalBody(a.control.Resume))
	route(a, post("/runs/{id}/retry", "retryRun", "Try now a step that failed or is delayed, or one held send"), byID(a.control.Retry))
	route(a, post("/runs/resume", "resumeRuns", "Resume several runs"), bodyOnly(a.control.ResumeMany))
	route(a, post("/runs/retry", "retryRuns", "Retry several runs, with one probe for each held account"), bodyOnly(a.control.RetryMany))
	route(a, post("/runs/{id}/steer", "steerRun", "Give the agent a message for its next turn"), withKey(a.control.Steer))
	route(a, post("/runs/{id}/follow-up", "followUpRun", "Start a new run, on the newest revision, where this one left off").creating(), withKey(a.control.FollowUp))
	route(a, post("/runs/{id}/cancel", "cancelRun", "Cancel a run"), byID(a.control.Cancel))
	route(a, post("/runs/{id}/finish", "finishRun", "Complete an external run"), withOptionalBody(a.control.Finish))
}
