package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/countersign/countersign/domain"
)

const zipFile = "application/zip"

type auditInput struct {
	domain.AuditFilter
	domain.PageRequest
}

func (a *api) audit() {
	route(a, get("/audit", "listAudit", "List who decided and changed what, oldest first"),
		func(ctx context.Context, caller domain.Caller, in *auditInput) (domain.Page[domain.AuditRow], error) {
			return a.control.Audit(ctx, caller, in.AuditFilter, in.PageRequest)
		})

	op := get("/audit/archive", "getAuditArchive", "Download the same rows with their evidence, under a signed manifest").huma()
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		zipFile: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}}
	register(a, op, func(ctx context.Context, caller domain.Caller, filter *domain.AuditFilter) (*huma.StreamResponse, error) {
		write, err := a.control.AuditArchive(ctx, caller, *filter)
		return &huma.StreamResponse{Body: func(c huma.Context) {
			c.SetHeader(echo.HeaderContentType, zipFile)
			c.SetHeader(echo.HeaderContentDisposition, `attachment; filename="audit.zip"`)
			if err := write(c.BodyWriter()); err != nil {
				_ = problemFor(ctx, op.OperationID, caller, err) // It is too late to send, but not to log.
				panic(http.ErrAbortHandler)
			}
		}}, err
	})
}
