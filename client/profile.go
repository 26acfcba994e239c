package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/countersign/countersign/domain"
)

// This file has what shapes the agent from one run to the next: profiles, the evaluations that compare them, and memory.

// SaveProfile adds a profile, or its next version, and admits it.
func (c *Client) SaveProfile(ctx context.Context, request domain.ProfileRequest) (domain.Profile, error) {
	return post[domain.Profile](ctx, c, "/profiles", request)
}

// GetProfile returns one version of a profile. Version 0 is the current one.
func (c *Client) GetProfile(ctx context.Context, name string, version int) (domain.Profile, error) {
	return get[domain.Profile](ctx, c, at("profiles", name)+"?version="+strconv.Itoa(version))
}

// ListProfiles lists profiles by name, each at its current version.
func (c *Client) ListProfiles(ctx context.Context) List[domain.Profile] {
	return list[domain.Profile](ctx, c, "/profiles", nil)
}

// ProposeProfile proposes a profile's next version. The call names the proposal.
func (c *Client) ProposeProfile(ctx context.Context, request domain.ProfileProposal) (domain.Call, error) {
	return post[domain.Call](ctx, c, "/profiles/propose", request)
}

// DiffProfile compares a candidate with the version that it would replace. It saves nothing.
func (c *Client) DiffProfile(ctx context.Context, candidate domain.ProfileChoice) (domain.ProfileDiff, error) {
	return post[domain.ProfileDiff](ctx, c, "/profiles/diff", candidate)
}

// RollBackProfile makes an earlier version of a profile the current one again.
func (c *Client) RollBackProfile(ctx context.Context, name string, request domain.RollbackRequest) (domain.Profile, error) {
	return post[domain.Profile](ctx, c, at("profiles", name)+"/rollback", request)
}

// ListAdmissions lists, in order, who made which version of a profile current.
func (c *Client) ListAdmissions(ctx context.Context, name string) List[domain.Admission] {
	return list[domain.Admission](ctx, c, at("profiles", name)+"/admissions", nil)
}

// SaveCase keeps a run that has ended as a test case.
func (c *Client) SaveCase(ctx context.Context, request domain.CaseRequest) (domain.Case, error) {
	return post[domain.Case](ctx, c, "/cases", request)
}

// GetCase returns a test case.
func (c *Client) GetCase(ctx context.Context, id domain.CaseID) (domain.Case, error) {
	return get[domain.Case](ctx, c, at("cases", id))
}

// ListCases lists test cases, newest first.
func (c *Client) ListCases(ctx context.Context) List[domain.Case] {
	return list[domain.Case](ctx, c, "/cases", nil)
}

// DeleteCase removes a test case.
func (c *Client) DeleteCase(ctx context.Context, id domain.CaseID) (domain.Case, error) {
	return exchange[domain.Case](ctx, c, http.MethodDelete, at("cases", id), nil)
}

// StartEvaluation starts an evaluation, which goes on without the client.
func (c *Client) StartEvaluation(ctx context.Context, request domain.EvaluationRequest) (domain.Evaluation, error) {
	return post[domain.Evaluation](ctx, c, "/evaluations", request)
}

// GetEvaluation returns an evaluation as it stands.
func (c *Client) GetEvaluation(ctx context.Context, id domain.EvaluationID) (domain.Evaluation, error) {
	return get[domain.Evaluation](ctx, c, at("evaluations", id))
}

// AwaitEvaluation returns an evaluation again once another of its trials has ended, or the time is up.
func (c *Client) AwaitEvaluation(ctx context.Context, known domain.Evaluation, wait time.Duration) (domain.Evaluation, error) {
	return get[domain.Evaluation](ctx, c, fmt.Sprintf("%s?ended=%d&wait=%s", at("evaluations", known.ID), known.Ended, wait))
}

// ListEvaluations lists evaluations, newest first.
func (c *Client) ListEvaluations(ctx context.Context) List[domain.Evaluation] {
	return list[domain.Evaluation](ctx, c, "/evaluations", nil)
}

// CancelEvaluation cancels the trials that have not ended.
func (c *Client) CancelEvaluation(ctx context.Context, id domain.EvaluationID) (domain.Evaluation, error) {
	return exchange[domain.Evaluation](ctx, c, http.MethodPost, at("evaluations", id)+"/cancel", nil)
}

// AddMemory saves an entry in the owner's own words.
func (c *Client) AddMemory(ctx context.Context, request domain.MemoryRequest) (domain.Memory, error) {
	return post[domain.Memory](ctx, c, "/memories", request)
}

// SuggestMemory says what an edit changed, and returns a request that would remember it.
func (c *Client) SuggestMemory(ctx context.Context, edit domain.ProposalID) (domain.MemorySuggestion, error) {
	return get[domain.MemorySuggestion](ctx, c, at("proposals", edit)+"/suggested-memory")
}

// GetMemory returns an entry.
func (c *Client) GetMemory(ctx context.Context, id domain.MemoryID) (domain.Memory, error) {
	return get[domain.Memory](ctx, c, at("memories", id))
}

// ListMemories lists entries: the best match first if there is a query, else the newest.
func (c *Client) ListMemories(ctx context.Context, filter domain.MemoryFilter) List[domain.Memory] {
	return list[domain.Memory](ctx, c, "/memories", map[string]string{"search": filter.Search, "kind": string(filter.Kind),
		"work_item_id": string(filter.WorkItemID), "run_id": string(filter.RunID)})
}

// CorrectMemory changes an entry.
func (c *Client) CorrectMemory(ctx context.Context, id domain.MemoryID, correction domain.MemoryCorrection) (domain.Memory, error) {
	return send[domain.Memory](ctx, c, http.MethodPatch, at("memories", id), correction)
}

// DeleteMemory removes an entry, and returns it as it was.
func (c *Client) DeleteMemory(ctx context.Context, id domain.MemoryID) (domain.Memory, error) {
	return exchange[domain.Memory](ctx, c, http.MethodDelete, at("memories", id), nil)
}
