package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tmaxmax/go-sse"

	"github.com/countersign/countersign/domain"
)

// This file reads what has happened: a run's ledger, the evidence and reports that are made from it, and the audit.

const maxEventBytes = 64 << 20

// ListEvents lists the ledger of a run so far.
func (c *Client) ListEvents(ctx context.Context, run domain.RunID) List[domain.Event] {
	return list[domain.Event](ctx, c, at("runs", run)+"/events", nil)
}

// GetEvidence returns the signed bundle of a run, as the file that countersign verify checks.
func (c *Client) GetEvidence(ctx context.Context, run domain.RunID) ([]byte, error) {
	return c.read(ctx, http.MethodGet, at("runs", run)+"/evidence", nil)
}

// FollowRun yields the events of a run after a seq, each once and in order, until the run has nothing more to record.
// When the connection drops it yields the error; a caller that goes on is reconnected and misses nothing.
// A refusal by the server, or the end of the context, is yielded last.
func (c *Client) FollowRun(ctx context.Context, run domain.RunID, after int) iter.Seq2[domain.Event, error] {
	return func(yield func(domain.Event, error) bool) {
		for {
			err := c.stream(ctx, run, after, func(event domain.Event) bool {
				after = event.Seq
				return yield(event, nil)
			})
			if err == nil || !yield(domain.Event{}, err) || ctx.Err() != nil {
				return
			}
			if problem, ok := errors.AsType[*domain.Problem](err); ok && problem.Status < http.StatusInternalServerError {
				return
			}
			_ = sleep(ctx, retryDelay) // If the context has ended, the next try says so.
		}
	}
}

// stream returns nil when the server ends the stream cleanly or deliver has had enough.
func (c *Client) stream(ctx context.Context, run domain.RunID, after int, deliver func(domain.Event) bool) error {
	response, err := c.open(ctx, http.MethodGet, at("runs", run)+"/events", nil,
		http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {strconv.Itoa(after)}})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for message, err := range sse.Read(response.Body, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		if err != nil {
			return err
		}
		var event domain.Event
		if err := json.Unmarshal([]byte(message.Data), &event); err != nil {
			return err
		}
		if !deliver(event) {
			return nil
		}
	}
	return nil
}

// GetRunReport returns how a run went, with its descendants.
func (c *Client) GetRunReport(ctx context.Context, id domain.RunID) (domain.RunReport, error) {
	return get[domain.RunReport](ctx, c, at("runs", id)+"/report")
}

// ListProfileUsage lists the added-up reports of each profile version.
func (c *Client) ListProfileUsage(ctx context.Context, filter domain.UsageFilter) List[domain.ProfileUsage] {
	return list[domain.ProfileUsage](ctx, c, "/usage/profiles", map[string]string{"profile": filter.Profile, "from": filter.From, "to": filter.To, "zone": filter.Zone})
}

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
