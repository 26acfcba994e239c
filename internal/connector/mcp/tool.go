package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/connector"
)

// tool is one entry of the catalog. The server may have changed since, so each method asks it again.
type tool struct {
	server     *Server
	name       domain.ToolName
	definition domain.Digest
	// unclassified is set if the config gives it no class, and accepts no hint for it.
	unclassified bool
	plain        connector.Plain
}

func (s *Server) tools(offers map[domain.ToolName]offer) (tools []connector.Tool) {
	for _, name := range slices.Sorted(maps.Keys(offers)) {
		offer := offers[name]
		handling := s.handling(offer.own, offer.pin)
		t := tool{s, name, offer.definition, s.settings.Tools[offer.own].Class == "" && handling.Class.HasEffect(), connector.Plain{Target: domain.Target("mcp:" + s.settings.Name), RecipientFields: handling.RecipientFields,
			Effect: fmt.Sprintf("The MCP server %s carries out %s with these arguments.", s.settings.Name, name)}}
		if t.plain.RecipientFields == nil {
			t.plain.RecipientFields = connector.UsualRecipientFields
		}
		entry := connector.Tool{Name: name, Class: handling.Class, Description: offer.description, Schema: offer.schema,
			Ready: t.ready, Target: connector.At(t.plain.Target), Definition: offer.definition, RecipientFields: t.plain.RecipientFields,
			For: s.settings.Tenants.Has, Undo: handling.Undo, Amount: handling.Amount, Idempotent: handling.Idempotent,
			Server: s.settings.Name, ReadOnlyPin: offer.pin, PinOutdated: s.pinOutdated(name, offer)}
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

// usable returns the reason why a tool cannot be called now, or nil if it can.
func (s *Server) usable(now listing, name domain.ToolName) error {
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

func (s *Server) exists(now listing, name domain.ToolName) bool {
	if offer, ours := now.offers[name]; ours {
		return offer.fault == ""
	}
	catalog := s.catalog.OfPerson(s.person())
	awaited := catalog.Awaited(name)
	_, err := catalog.Tool(name)
	return awaited || err == nil
}

func (t tool) ready(ctx context.Context, owner domain.Owner) error {
	s, err := t.server.of(ctx, owner)
	if err != nil {
		return err
	}
	return s.usable(*s.latest.Load(), t.name)
}

func (t tool) read(ctx context.Context, request connector.Request) (connector.Result, error) {
	s, err := t.server.of(ctx, request.Run.Owner)
	if err != nil {
		return connector.Result{}, err
	}
	now := s.reachFor(ctx, request.Run.RootID)
	defer s.using(request.Run.RootID)()
	if err := s.usable(now, t.name); err != nil {
		return connector.Result{}, err
	}
	offer := now.offers[t.name]
	if s.handling(offer.own, offer.pin).Class.HasEffect() { // Its pin no longer holds.
		return connector.Result{}, t.describedAnew()
	}
	if offer.definition != t.definition {
		if _, err := s.catalog.OfPerson(s.person()).Validate(t.name, request.Arguments); err != nil {
			return connector.Result{}, err
		}
	}
	return s.read(ctx, now.link, offer.own, request.Arguments)
}

func (t tool) describedAnew() error {
	return domain.Errorf(domain.CodeBadReply, "its server has just described %s anew, so the call must be checked again", t.name)
}

// Describe sends a call back to be checked again if the tool is not the one that it was checked against.
func (t tool) Describe(ctx context.Context, request connector.Request) (domain.Action, domain.Digest, error) {
	s, err := t.server.of(ctx, request.Run.Owner)
	if err != nil {
		return domain.Action{}, "", err
	}
	now := s.reach(ctx)
	if err := s.usable(now, t.name); err != nil {
		return domain.Action{}, "", err
	}
	if now.offers[t.name].definition != t.definition {
		return domain.Action{}, "", t.describedAnew()
	}
	action, essence, err := t.plain.Describe(ctx, request)
	action.Context.Unclassified = t.unclassified
	return action, essence, err
}

// Prepare reports an outage, which keeps the approval. It leaves a lasting fault to Do, since only then does the proposal fail.
func (t tool) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	s, err := t.server.of(ctx, owner)
	if err != nil {
		return connector.Delivery{}, err
	}
	root := terms.RunID
	if len(terms.Chain) > 0 {
		root = terms.Chain[0]
	}
	now := s.reachFor(ctx, root)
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
	return connector.Delivery{Timeout: s.settings.CallTimeout(), Do: func(ctx context.Context) (domain.Receipt, error) {
		if now.err != nil {
			return domain.Receipt{}, now.err
		}
		defer s.using(root)()
		return s.act(ctx, now.link, offer.own, terms.Arguments)
	}}, nil
}

const maxDescription = 8000

// offer is a tool as its server lists it, or the reason why it cannot be used.
type offer struct {
	// own is the server's name for it.
	own         string
	description string
	schema      string
	suggested   domain.ToolClass
	pin         string
	definition  domain.Digest
	fault       string
}

// offers returns, under our name for it, each tool that the server or the config names. If two would share a name, the config's wins.
func (s *Server) offers(all []listed) map[domain.ToolName]offer {
	rivals := map[domain.ToolName][]listed{}
	for _, tool := range all {
		name := s.settings.ToolName(tool.Name)
		rivals[name] = append(rivals[name], tool)
	}
	offers := map[domain.ToolName]offer{}
	for name, tools := range rivals {
		if offers[name] = s.offer(tools[0]); len(tools) > 1 {
			offers[name] = unusable(tools[0].Name, "has both %q and %q, which would both be called %s; name one in the config", tools[0].Name, tools[1].Name, name)
		}
	}
	for own := range s.settings.Tools {
		name := s.settings.ToolName(own)
		offers[name] = unusable(own, "has no tool called %q", own)
		if like := rivals[name]; len(like) > 0 {
			offers[name] = unusable(own, "has no tool called %q; in the config, write %q", own, like[0].Name)
		}
		for _, tool := range rivals[name] {
			if tool.Name == own {
				offers[name] = s.offer(tool)
			}
		}
	}
	return offers
}

// unusable has a definition that no proposal or grant of a real tool can match.
func unusable(own, format string, args ...any) offer {
	return offer{own: own, description: "A tool of an MCP server that has not described it.", schema: `{"type":"object"}`,
		definition: domain.DigestOf([]byte(own)), fault: domain.Excerpt(fmt.Sprintf(format, args...), maxErrorLength)}
}

func (s *Server) offer(given listed) offer {
	tool, description := given.Tool, domain.CleanText(domain.Excerpt(s.account.secrets().Redact(given.Description), maxDescription))
	if given.fault != "" {
		refused := unusable(tool.Name, "has a tool %q that %s", tool.Name, given.fault)
		refused.description = description
		return refused
	}
	schema, err := domain.Canonical(tool.InputSchema)
	if err != nil || schema[0] != '{' {
		return unusable(tool.Name, "gives %q no input schema", tool.Name)
	}
	pin := s.pin(tool)
	definition, err := s.definition(tool, pin)
	if err != nil {
		return unusable(tool.Name, "describes %q in a way that cannot be read", tool.Name)
	}
	// Compiling is slow, and every call lists.
	if known := s.latest.Load().offers[s.settings.ToolName(tool.Name)]; known.definition == definition {
		return known
	}
	compiled, err := policy.CompileSchema("its input schema", schema)
	if err == nil {
		err = s.settings.Tool(tool.Name).CheckArguments("the config's ", compiled)
	}
	if err != nil {
		return unusable(tool.Name, "has a tool %q that cannot be used: %s", tool.Name, s.sanitize(err.Error()))
	}
	return offer{own: tool.Name, description: description, schema: string(schema), suggested: suggest(tool.Annotations), pin: pin, definition: definition}
}

// definition covers all that an approval rests on: what the server says, what the owner says, and which server and account it is.
func (s *Server) definition(tool *sdk.Tool, pin string) (domain.Digest, error) {
	return domain.DigestOfJSON(struct {
		Tool     sdk.Tool                  `json:"tool"`
		Handling config.MCPTool            `json:"handling"`
		Command  []config.Literal          `json:"command,omitempty"`
		Dir      string                    `json:"dir,omitempty"`
		Env      map[string]config.Literal `json:"env,omitempty"`
		URL      string                    `json:"url,omitempty"`
		Account  string                    `json:"account,omitempty"`
	}{
		essentials(tool), s.handling(tool.Name, pin), s.settings.Command, s.settings.Dir, s.settings.Env, s.settings.URL, s.account.identity(),
	})
}

// essentials leaves out what does not bear on a call, such as icons.
func essentials(tool *sdk.Tool) sdk.Tool {
	return sdk.Tool{Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema, Annotations: tool.Annotations}
}
