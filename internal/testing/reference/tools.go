package reference

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

// Tools returns tools.md. The catalog has every built-in tool, and listed is what /mcp answers to tools/list.
func (s *Source) Tools(catalog *connector.Catalog, listed string) string {
	p := newPage(s.t, "Tools", "the tools' definitions, in `internal/connector`, `internal/broker` and `api`, and from the comments on their names in `domain`")
	var reply struct {
		Result struct {
			Tools []struct {
				Name, Description string
				InputSchema       schema
			}
		}
	}
	require.NoError(s.t, json.Unmarshal([]byte(listed), &reply), listed)
	require.NotEmpty(s.t, reply.Result.Tools, listed)

	builtIn := s.words(p, "ToolName")
	var names []string
	for _, word := range builtIn {
		names = append(names, word.value)
	}
	for _, name := range catalog.Names() {
		require.Contains(s.t, names, string(name), "a built-in tool needs a constant in package domain, whose comment docs/reference shows")
	}
	p.contents(slices.Concat([]string{"Classes"}, names, []string{"Tools of /mcp"})...)
	p.block("`countersign tool list` shows what a server has, with the tools of its MCP servers and your own, and why any is unavailable. " +
		"Here, the quotation is what a model is told, and an argument in bold is required. [Limits](limits.md) has the sizes and times.")
	p.block("## Classes")
	p.block("A tool's class says what it can do to the world. Each class needs all that those above it need.")
	p.glossary("Class", s.words(p, "ToolClass"))

	p.block("## Built-in tools")
	for _, word := range builtIn {
		tool, err := catalog.Tool(domain.ToolName(word.value))
		require.NoError(s.t, err)
		var arguments schema
		require.NoError(s.t, json.Unmarshal([]byte(tool.Schema), &arguments))
		p.block("### %s\n\nClass: %s.", tool.Name, link(code(string(tool.Class)), "Classes"))
		p.tool(word.value, tool.Description, arguments)
		p.prose(word.meaning)
	}

	p.block("## Tools of /mcp")
	p.block("An agent at `/mcp` has its token's tools, but for those that a caller carries out. Each of them also takes `%s`, "+
		"and one with an effect takes `reason` and `alternative`, which the owner reads. Every token has these as well.", domain.MCPTaskArgument)
	for _, tool := range reply.Result.Tools {
		if !slices.Contains(names, tool.Name) {
			p.block("### %s", tool.Name)
			p.tool(tool.Name, tool.Description, tool.InputSchema)
		}
	}
	return p.String()
}

func (p *page) tool(name, description string, arguments schema) {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(p.need("The tool "+name, description), "\n\n", "\n")) {
		lines = append(lines, "> "+inline(line))
	}
	p.block("%s", strings.Join(lines, "\n>\n"))
	p.table(arguments.fields("", func(name string) string { return name }), "Argument", "Type", "Meaning")
}
