package api

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
)

type memoriesInput struct {
	domain.MemoryFilter
	domain.PageRequest
}

func (a *api) memories() {
	route(a, post("/memories", "addMemory", "Add an entry to memory, in your own words").creating(), creates(a.control.AddMemory))
	route(a, get("/memories", "listMemories", "List memory, newest first, or search it"),
		func(ctx context.Context, caller domain.Caller, in *memoriesInput) (domain.Page[domain.Memory], error) {
			return a.control.Memories(ctx, caller, in.MemoryFilter, in.PageRequest)
		})
	route(a, get("/memories/{id}", "getMemory", "Read an entry"), byID(a.control.Memory))
	route(a, patch("/memories/{id}", "correctMemory", "Correct an entry"), withBody(a.control.CorrectMemory))
	route(a, del("/memories/{id}", "deleteMemory", "Delete an entry"), byID(a.control.DeleteMemory))
	route(a, get("/proposals/{id}/suggested-memory", "suggestMemory", "See what an edit changed, and get a request that would remember it"), byID(a.control.SuggestMemory))
}

type profileInput struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"0" doc:"Default: the current one."`
}

type admissionsInput struct {
	Name string `path:"name"`
	domain.PageRequest
}

type rollbackInput struct {
	Name string `path:"name"`
	Idempotent
	Body *domain.RollbackRequest
}

func (a *api) profiles() {
	route(a, post("/profiles", "saveProfile", "Add a profile, or its next version, and admit it").creating(), creates(a.control.SaveProfile))
	route(a, get("/profiles", "listProfiles", "List profiles at their current versions"), byQuery(a.control.Profiles))
	route(a, get("/profiles/{name}", "getProfile", "Read a profile"),
		func(ctx context.Context, caller domain.Caller, in *profileInput) (*domain.Profile, error) {
			return a.control.Profile(ctx, caller, in.Name, in.Version)
		})
	route(a, get("/profiles/{name}/admissions", "listAdmissions", "List who made which version current"),
		func(ctx context.Context, caller domain.Caller, in *admissionsInput) (domain.Page[domain.Admission], error) {
			return a.control.Admissions(ctx, caller, in.Name, in.PageRequest)
		})
	route(a, post("/profiles/{name}/rollback", "rollBackProfile", "Make an earlier version current again"),
		func(ctx context.Context, caller domain.Caller, in *rollbackInput) (*domain.Profile, error) {
			return a.control.RollBack(ctx, caller, in.Key, in.Name, *cmp.Or(in.Body, &domain.RollbackRequest{}))
		})
	route(a, post("/profiles/propose", "proposeProfile", "Propose a profile's next version").creating(), creates(a.control.ProposeProfile))
	route(a, post("/profiles/diff", "diffProfile", "Compare a candidate with the version that it would replace; nothing is saved"), bodyOnly(a.control.DiffProfile))
}

type evaluationInput struct {
	Path[domain.EvaluationID]
	Wait  string `query:"wait" doc:"Holds the reply this long, up to 5m, for another trial to end."`
	Ended int    `query:"ended" minimum:"0" doc:"How many trials the caller knows to have ended."`
}

func (a *api) cases() {
	route(a, post("/cases", "saveCase", "Save a run that has ended as a test case").creating(), creates(a.control.SaveCase))
	route(a, get("/cases", "listCases", "List test cases, newest first"), byQuery(a.control.Cases))
	route(a, get("/cases/{id}", "getCase", "Read a test case"), byID(a.control.Case))
	route(a, del("/cases/{id}", "deleteCase", "Delete a test case"), byID(a.control.DeleteCase))
}

func (a *api) evaluations() {
	route(a, post("/evaluations", "startEvaluation", "Try a candidate beside a profile's current version, on test cases").creating(), creates(a.control.Evaluate))
	route(a, get("/evaluations", "listEvaluations", "List evaluations, newest first"), byQuery(a.control.Evaluations))
	route(a, get("/evaluations/{id}", "getEvaluation", "Read an evaluation's progress and comparison"),
		func(ctx context.Context, caller domain.Caller, in *evaluationInput) (*domain.Evaluation, error) {
			wait, err := parseWait(in.Wait)
			if err != nil {
				return nil, err
			}
			return a.control.Evaluation(ctx, caller, in.ID, in.Ended, wait)
		})
	route(a, post("/evaluations/{id}/cancel", "cancelEvaluation", "Cancel an evaluation"), byID(a.control.CancelEvaluation))
}

func (a *api) models() {
	route(a, get("/models", "listModels", "List the models, the default first"),
		func(_ context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.ModelSpec], error) {
			return a.control.ModelSpecs(caller, *in)
		})
	route(a, get("/usage", "getUsage", "Read your model use, and what your limits leave"), noInput(a.control.Usage))
}
