package mcp

import (
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/config"
)

const maxDescription = 8000

// offer is a tool as its server lists it, or the reason why it cannot be used.
type offer struct {
	// own is the server's name for it.
	own         string
	description string
	schema      string
	suggested   domain.ToolClass
	definition  domain.Digest
	fault       string
}

// offers gives every tool that the server or the config names its place. Of two that would share a name, the config's wins.
func (s *Server) offers(listed []*sdk.Tool) map[domain.ToolName]offer {
	rivals := map[domain.ToolName][]*sdk.Tool{}
	for _, tool := range listed {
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
		definition: domain.DigestOf([]byte(own)), fault: domain.Excerpt(fmt.Sprintf(format, args...), maxComplaint)}
}

func (s *Server) offer(tool *sdk.Tool) offer {
	schema, err := domain.Canonical(tool.InputSchema)
	if err != nil || schema[0] != '{' {
		return unusable(tool.Name, "gives %q no input schema", tool.Name)
	}
	definition, err := s.definition(tool)
	if err != nil {
		return unusable(tool.Name, "describes %q in a way that cannot be read", tool.Name)
	}
	// Compiling is slow, and every call lists.
	if known := s.latest.Load().offers[s.settings.ToolName(tool.Name)]; known.definition == definition {
		return known
	}
	compiled, err := policy.CompileSchema("its input schema", schema)
	if err == nil {
		err = s.settings.Tool(tool.Name).Fits("the config's recipient_fields", compiled)
	}
	if err != nil {
		return unusable(tool.Name, "has a tool %q that cannot be used: %s", tool.Name, s.showable(err.Error()))
	}
	return offer{own: tool.Name, description: domain.CleanText(domain.Excerpt(tool.Description, maxDescription)),
		schema: string(schema), suggested: suggest(tool.Annotations), definition: definition}
}

// definition covers all that an approval rests on: what the server says, what the owner says, and which server it is.
func (s *Server) definition(tool *sdk.Tool) (domain.Digest, error) {
	return domain.DigestOfJSON(struct {
		Tool     sdk.Tool                  `json:"tool"`
		Handling config.MCPTool            `json:"handling"`
		Command  []config.Literal          `json:"command,omitempty"`
		Dir      string                    `json:"dir,omitempty"`
		Env      map[string]config.Literal `json:"env,omitempty"`
		URL      string                    `json:"url,omitempty"`
	}{
		sdk.Tool{Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema, Annotations: tool.Annotations},
		s.settings.Tool(tool.Name), s.settings.Command, s.settings.Dir, s.settings.Env, s.settings.URL,
	})
}

func suggest(hints *sdk.ToolAnnotations) domain.ToolClass {
	switch {
	case hints == nil:
		return ""
	case hints.ReadOnlyHint:
		return domain.ClassReadOnly
	case hints.DestructiveHint != nil && !*hints.DestructiveHint:
		return domain.ClassReversibleWrite
	default:
		return domain.ClassIrreversible
	}
}
