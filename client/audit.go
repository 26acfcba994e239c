package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/countersign/countersign/domain"
)

func auditQuery(filter domain.AuditFilter) map[string]string {
	return map[string]string{"from": filter.From, "to": filter.To, "zone": filter.Zone,
		"tool": string(filter.Tool), "approver": filter.Approver, "kind": string(filter.Kind)}
}

// ListAudit lists who decided and changed what, oldest first.
func (c *Client) ListAudit(ctx context.Context, filter domain.AuditFilter) List[domain.AuditRow] {
	query := auditQuery(filter)
	query["limit"] = "1000"
	return list[domain.AuditRow](ctx, c, "/audit", query)
}

// GetAuditArchive writes the same rows with their evidence, as the ZIP file that countersign verify checks.
// After an error, what it wrote is of no use.
func (c *Client) GetAuditArchive(ctx context.Context, filter domain.AuditFilter, out io.Writer) error {
	query := url.Values{}
	for name, value := range auditQuery(filter) {
		if value != "" {
			query.Set(name, value)
		}
	}
	response, err := c.open(ctx, http.MethodGet, "/audit/archive?"+query.Encode(), nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(out, response.Body)
	return err
}
