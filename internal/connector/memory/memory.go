// Package memory lets a driver search memory, keep notes for its run, and propose entries that outlive it.
package memory

import (
	"context"
	"encoding/json"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

const target domain.Target = "local:memory"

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
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted searchArguments) (domain.ShownMemories, error) {
			found, err := records.Recall(ctx, run, "", wanted.Query, maxMatches)
			if err != nil {
				return domain.ShownMemories{}, err
			}
			zone, err := records.ZoneOf(ctx, run.Owner)
			return domain.ShowMemories(found, zone), err
		}),
	}
	write := connector.Tool{
		Name:  domain.ToolMemoryWrite,
		Class: domain.ClassAdministrative,
		Description: "Remember something. Kind working is your own note for this run. The others last, and wait for the owner's approval: " +
			"project (a constraint or decision for this task), user (the owner's preference), episodic (an event).",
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
