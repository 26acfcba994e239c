// Package memory lets a driver search memory, keep notes for its run, and propose entries that outlive it.
package memory

import (
	"context"
	"encoding/json"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

const target domain.Target = "local:memory"

// maxMatches is the most entries that memory_search returns.
const maxMatches = 10

type searchArguments struct {
	Query string `json:"query"`
}

// Tools returns memory_search and memory_write.
func Tools(records *store.Store) []connector.Tool {
	search := connector.Tool{
		Name:        domain.ToolMemorySearch,
		Class:       domain.ClassReadOnly,
		Description: "Find the entries of memory that have any of these words.",
		Schema:      `{"type": "object", "additionalProperties": false, "required": ["query"], "properties": {"query": {"type": "string", "minLength": 1, "maxLength": 2000}}}`,
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted searchArguments) (policy.ShownMemories, error) {
			found, err := records.Recall(ctx, run, "", wanted.Query, maxMatches)
			if err != nil {
				return policy.ShownMemories{}, err
			}
			zone, err := records.ZoneOf(ctx, run.Owner)
			return policy.ShowMemories(found, zone), err
		}),
	}
	write := connector.Tool{
		Name:        domain.ToolMemoryWrite,
		Class:       domain.ClassAdministrative,
		Description: "Remember something: working (a note for this run) or, once the owner approves, project (for this task), user (their preference) or episodic (an event).",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["kind", "text", "reason"], "properties": {
			"kind": {"enum": ["working", "project", "user", "episodic"]},
			"text": {"type": "string"}, "reason": {"type": "string"},
			"confidence": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
			"scope": {"enum": ["run", "work_item", "standing"]},
			"retention": {"type": "string", "description": "Such as 30d."}}}`,
		Check: func(arguments json.RawMessage) error {
			_, err := parse(arguments)
			return err
		},
		Target: connector.At(target),
		Allowed: func(arguments json.RawMessage) bool {
			write, err := parse(arguments)
			return err == nil && !write.Kind.Lasting()
		},
		Read:  writer{records}.note,
		Actor: writer{records},
	}
	return []connector.Tool{search, write}
}

func parse(arguments json.RawMessage) (write domain.MemoryWrite, err error) {
	if json.Unmarshal(arguments, &write) != nil {
		// The schema has checked every other field.
		return write, domain.Invalidf("arguments.retention", "must be %s", domain.DurationSyntax)
	}
	return write.Normal(), write.Check("arguments.")
}

const writeTimeout = 30 * time.Second

type writer struct{ records *store.Store }

type written struct {
	ID domain.MemoryID `json:"memory_id"`
}

// note writes working memory. It holds the run's lock, so that no note comes after the run's end has removed the others.
func (w writer) note(ctx context.Context, request connector.Request) (result connector.Result, err error) {
	write, err := parse(request.Arguments)
	if err != nil {
		return result, err
	}
	if _, err := w.records.UpdateRun(ctx, request.Run.ID, func(tx *store.RunTx) error {
		return tx.Tx.AddMemory(ctx, write.Entry(*tx.Run, domain.MemorySource{CallID: request.CallID, By: tx.Run.Author()}, tx.Now))
	}); err != nil {
		return result, err
	}
	result.JSON, err = json.Marshal(written{domain.MemoryOf(request.CallID)})
	return result, err
}

func (w writer) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	write, err := parse(request.Arguments)
	if err != nil {
		return domain.Action{}, "", err
	}
	if !write.Kind.Lasting() {
		return domain.Action{}, "", domain.Invalidf("arguments.kind", "a proposal cannot be edited into working memory; reject it instead")
	}
	if err := w.records.RoomForMemory(ctx, request.Run.Owner, write.Kind, request.Run.ID); err != nil {
		return domain.Action{}, "", err
	}
	return domain.Action{Target: target, Arguments: request.Arguments, Effect: write.Effect()}, domain.DigestOf([]byte(write.Text)), nil
}

func (w writer) Prepare(ctx context.Context, _ domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	write, err := parse(terms.Arguments)
	if err != nil {
		return connector.Delivery{}, err
	}
	run, err := w.records.Run(ctx, terms.RunID)
	if err != nil {
		return connector.Delivery{}, err
	}
	proposal, err := w.records.ProposalOf(ctx, terms.RunID, terms.ID)
	if err != nil {
		return connector.Delivery{}, err
	}
	source := domain.MemorySource{CallID: proposal.CallID, ProposalID: terms.ID, By: proposal.Decision.By, Provenance: terms.Provenance}
	return connector.Delivery{Timeout: writeTimeout, Do: func(ctx context.Context) (domain.Receipt, error) {
		err := w.records.Update(ctx, func(tx *store.Tx) error {
			now, err := tx.Now(ctx)
			if err != nil {
				return err
			}
			return tx.AddMemory(ctx, write.Entry(*run, source, now))
		})
		if domain.CodeOf(err) == domain.CodeWrongState {
			err = domain.Errorf(domain.CodeRefused, "%v", err) // Memory has filled up since the proposal was made.
		}
		if err != nil {
			return domain.Receipt{}, err
		}
		return receipt(proposal.CallID)
	}}, nil
}

func (w writer) Find(ctx context.Context, owner domain.Owner, proposal domain.Proposal) (*domain.Receipt, error) {
	if _, err := w.records.Memory(ctx, owner, domain.MemoryOf(proposal.CallID)); domain.CodeOf(err) == domain.CodeNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, err := receipt(proposal.CallID)
	return &found, err
}

func receipt(call domain.CallID) (domain.Receipt, error) {
	result, err := json.Marshal(written{domain.MemoryOf(call)})
	return domain.Receipt{Result: result}, err
}
