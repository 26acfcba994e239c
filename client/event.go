package client

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"

	"github.com/tmaxmax/go-sse"

	"github.com/countersign/countersign/domain"
)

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
