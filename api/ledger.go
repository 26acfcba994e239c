package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/countersign/countersign/domain"
)

const eventStream = "text/event-stream"

type eventsInput struct {
	Path[domain.RunID]
	domain.PageRequest
	Accept      string `header:"Accept" doc:"text/event-stream follows the run until it has nothing more to record."`
	LastEventID string `header:"Last-Event-ID" doc:"The seq after which a stream resumes."`
}

func (a *api) events() {
	route(a, get("/runs/{id}/evidence", "getEvidence", "Download the signed evidence bundle"), byID(a.control.Evidence))

	op := get("/runs/{id}/events", "listEvents", "List a run's events, or follow them").huma()
	schemas := a.huma.OpenAPI().Components.Schemas
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		echo.MIMEApplicationJSON: {Schema: schemas.Schema(reflect.TypeFor[domain.Page[domain.Event]](), true, "")},
		eventStream:              {Schema: &huma.Schema{Type: huma.TypeString, Description: "Each message has the seq as id, the type as event and an Event as data."}},
	}}}
	register(a, op, func(ctx context.Context, caller domain.Caller, in *eventsInput) (*huma.StreamResponse, error) {
		if strings.Contains(in.Accept, eventStream) {
			return a.stream(ctx, caller, in)
		}
		page, err := a.control.Events(ctx, caller, in.ID, in.PageRequest)
		return &huma.StreamResponse{Body: func(c huma.Context) { _ = humaecho.UnwrapV4(c).JSON(http.StatusOK, page) }}, err
	})
}

func (a *api) stream(ctx context.Context, caller domain.Caller, in *eventsInput) (*huma.StreamResponse, error) {
	after, err := strconv.Atoi(cmp.Or(in.LastEventID, in.Cursor, "0"))
	if err != nil {
		return nil, domain.Invalidf("Last-Event-ID", "must be the seq of an event")
	}
	if _, err := a.control.Run(ctx, caller, in.ID); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(c huma.Context) {
		response := humaecho.UnwrapV4(c).Response()
		response.Header().Set(echo.HeaderContentType, eventStream)
		response.Header().Set("X-Accel-Buffering", "no")
		err := a.control.Follow(ctx, caller, in.ID, after, func(events []domain.Event) error {
			defer response.Flush()
			return writeEvents(response, events)
		})
		if err != nil {
			// A clean end means that the run has nothing more to record, so any other must not look like one.
			panic(http.ErrAbortHandler)
		}
	}}, nil
}

func writeEvents(w io.Writer, events []domain.Event) error {
	if len(events) == 0 {
		_, err := io.WriteString(w, ":\n\n")
		return err
	}
	for _, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", event.Seq, event.Type, data); err != nil {
			return err
		}
	}
	return nil
}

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
