package client

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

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
