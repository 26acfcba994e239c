package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// GetRunReport returns how a run went, with its descendants.
func (c *Client) GetRunReport(ctx context.Context, id domain.RunID) (domain.RunReport, error) {
	return get[domain.RunReport](ctx, c, at("runs", id)+"/report")
}

// ListProfileUsage lists the added-up reports of each profile version.
func (c *Client) ListProfileUsage(ctx context.Context, filter domain.UsageFilter) List[domain.ProfileUsage] {
	return list[domain.ProfileUsage](ctx, c, "/usage/profiles", map[string]string{"profile": filter.Profile, "from": filter.From, "to": filter.To, "zone": filter.Zone})
}
