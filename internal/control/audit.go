package control

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// Audit lists decisions and changes, oldest first: the tenant's for whoever oversees it, and their own for an owner.
func (c *Control) Audit(ctx context.Context, caller domain.Caller, filter domain.AuditFilter, page domain.PageRequest) (domain.Page[domain.AuditRow], error) {
	query, _, err := c.auditQuery(ctx, caller, filter)
	if err != nil {
		return domain.Page[domain.AuditRow]{}, err
	}
	return c.Store.AuditRows(ctx, caller, query, page)
}

// auditQuery refuses a misspelt name, to which an empty answer would say that nothing was approved.
func (c *Control) auditQuery(ctx context.Context, caller domain.Caller, filter domain.AuditFilter) (query domain.AuditQuery, now time.Time, err error) {
	if err := caller.RequirePerson("read the audit"); err != nil {
		return query, now, err
	}
	query = domain.AuditQuery{Tool: domain.ToolName(strings.TrimSpace(string(filter.Tool))), Kind: filter.Kind}
	if query.Period, now, err = c.period(ctx, filter.Dates); err != nil {
		return query, now, err
	}
	if name := strings.TrimSpace(filter.Approver); name != "" {
		person, err := c.Store.Person(ctx, caller.Owner.TenantID, domain.PersonID(name))
		if domain.CodeOf(err) == domain.CodeNotFound {
			err = domain.Invalidf("approver", "nobody here is, or was, named %q", name)
		}
		if err != nil {
			return query, now, err
		}
		query.ApproverID, query.Approver = person.ID, person.Name
	}
	return query, now, c.requireAuditedTool(ctx, caller, query.Tool)
}

// requireAuditedTool accepts a tool that has left the config, if it is on record.
func (c *Control) requireAuditedTool(ctx context.Context, caller domain.Caller, tool domain.ToolName) error {
	tools := c.offer(caller).Tools
	if tool == "" || slices.Contains(tools, tool) {
		return nil
	}
	past, err := c.Store.AuditRows(ctx, caller, domain.AuditQuery{Tool: tool}, domain.PageRequest{Limit: 1})
	if err == nil && len(past.Items) == 0 {
		return domain.UnknownTool("tool", tool, tools)
	}
	return err
}
