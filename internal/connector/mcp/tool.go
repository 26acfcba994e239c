package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

// tool is one entry of the catalog. The server may have changed since, so each method asks it again.
type tool struct {
	server     *Server
	name       domain.ToolName
	definition domain.Digest
	// unclassified is set if the config gives it no class.
	unclassified bool
	plain        connector.Plain
}

func (s *Server) tools(offers map[domain.ToolName]offer) (tools []connector.Tool) {
	for _, name := range slices.Sorted(maps.Keys(offers)) {
		offer := offers[name]
		handling := s.settings.Tool(offer.own)
		t := tool{s, name, offer.definition, s.settings.Tools[offer.own].Class == "", connector.Plain{Target: domain.Target("mcp:" + s.settings.Name), RecipientFields: handling.RecipientFields,
			Effect: fmt.Sprintf("The MCP server %s carries out %s with these arguments.", s.settings.Name, name)}}
		if t.plain.RecipientFields == nil {
			t.plain.RecipientFields = connector.UsualRecipientFields
		}
		entry := connector.Tool{Name: name, Class: handling.Class, Description: offer.description, Schema: offer.schema,
			Ready: t.ready, Target: connector.At(t.plain.Target), Definition: offer.definition, RecipientFields: t.plain.RecipientFields,
			For: s.settings.Tenants.Has, Undo: handling.Undo, Idempotent: handling.Idempotent}
		if t.unclassified {
			entry.SuggestedClass = offer.suggested
		}
		if handling.Class.HasEffect() {
			entry.Actor = t
		} else {
			entry.Read = t.read
		}
		tools = append(tools, entry)
	}
	return tools
}

// usable says why a tool cannot be called as things stand.
func (s *Server) usable(now standing, name domain.ToolName) error {
	offer, listed := now.offers[name]
	switch undo := s.settings.Tool(offer.own).Undo; {
	case now.err != nil:
		return now.err
	case !listed:
		return s.refusal("no longer has %s", name)
	case offer.fault != "":
		return s.refusal("%s", offer.fault)
	case undo != nil && !s.exists(now, undo.Tool):
		// Otherwise the approval page would promise what cannot be done.
		return domain.Errorf(domain.CodeRefused, "the config's undo for %s names %s, which is no tool; give its whole name, as in %s", name, undo.Tool, name)
	default:
		return nil
	}
}

func (s *Server) exists(now standing, name domain.ToolName) bool {
	if offer, ours := now.offers[name]; ours {
		return offer.fault == ""
	}
	awaited := s.catalog.Awaited(name)
	_, err := s.catalog.Tool(name)
	return awaited || err == nil
}

func (t tool) ready(context.Context, domain.Owner) error {
	return t.server.usable(*t.server.latest.Load(), t.name)
}

func (t tool) read(ctx context.Context, request connector.Request) (json.RawMessage, error) {
	now := t.server.reachFor(ctx, request.Run.RootID)
	defer t.server.using(request.Run.RootID)()
	if err := t.server.usable(now, t.name); err != nil {
		return nil, err
	}
	if now.offers[t.name].definition != t.definition {
		if _, err := t.server.catalog.Validate(t.name, request.Arguments); err != nil {
			return nil, err
		}
	}
	return t.server.read(ctx, now.link, now.offers[t.name].own, request.Arguments)
}

// Describe sends a call back to be checked again if the tool is not the one that it was checked against.
func (t tool) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	now := t.server.reach(ctx)
	if err := t.server.usable(now, t.name); err != nil {
		return domain.Action{}, "", err
	}
	if now.offers[t.name].definition != t.definition {
		return domain.Action{}, "", domain.Errorf(domain.CodeBadReply, "its server has just described %s anew, so the call must be checked again", t.name)
	}
	action, essence, err := t.plain.Describe(ctx, request)
	action.Context.Unclassified = t.unclassified
	return action, essence, err
}

// Prepare reports an outage, which keeps the approval. It leaves a lasting fault to Do, since only then does the proposal fail.
func (t tool) Prepare(ctx context.Context, _ domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	root := terms.RunID
	if len(terms.Chain) > 0 {
		root = terms.Chain[0]
	}
	now := t.server.reachFor(ctx, root)
	if err := ctx.Err(); err != nil {
		return connector.Delivery{}, err
	}
	if now.err != nil && domain.CodeOf(now.err) != domain.CodeRefused {
		return connector.Delivery{}, now.err
	}
	offer, listed := now.offers[t.name]
	if now.err == nil && (!listed || offer.definition != terms.Definition) {
		return connector.Delivery{}, domain.Errorf(domain.CodeWorldChanged, "the definition of %s has changed since this was proposed", t.name)
	}
	return connector.Delivery{Timeout: t.server.settings.Patience(), Do: func(ctx context.Context) (domain.Receipt, error) {
		if now.err != nil {
			return domain.Receipt{}, now.err
		}
		defer t.server.using(root)()
		return t.server.act(ctx, now.link, offer.own, terms.Arguments)
	}}, nil
}
