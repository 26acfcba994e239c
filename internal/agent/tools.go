package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

const (
	// maxOffered is the most tools that are described to a model. With more, it is told only the names of those that are not built in, and reads
	// about one with tool_lookup.
	//
	// Past either bound a model chooses badly among its tools, and pays for them all on every turn.
	maxOffered = 40
	// maxOfferedBytes is the size of the tools' descriptions past which the same happens.
	maxOfferedBytes = 60_000
	// maxFound is how many tools one look-up describes.
	maxFound = 5
)

// extras are the built-in tools that work on mail can do without.
var extras = []domain.ToolName{domain.ToolDelegate, domain.ToolRunScript, domain.ToolWebFetch, domain.ToolMemorySearch, domain.ToolMemoryWrite,
	domain.ToolCodeRun, domain.ToolBrowserOpen, domain.ToolBrowserAct}

// toolRun is how the model calls a tool that it has looked up, so that the tools in a request never change.
// It exists only between the agent and the model. The run records, checks and shows the call inside it.
var toolRun = model.Function{Name: "tool_run", Description: "Call a tool that tool_lookup has described.",
	Schema: json.RawMessage(`{"type":"object","required":["name","arguments"],"properties":{"name":{"type":"string"},"arguments":{"type":"object"}}}`)}

// farLimits are those in a built-in tool's schema that no sensible call comes near. They are still checked, but not told in every turn.
var farLimits = regexp.MustCompile(`,\s*"(maxLength|maxItems|minimum|exclusiveMinimum)": \d+`)

// functionsOf passes over a tool that the tenant no longer has.
func functionsOf(catalog *connector.Catalog, names ...domain.ToolName) (functions []model.Function, _ error) {
	for _, name := range names {
		tool, missing := catalog.Tool(name)
		if missing != nil {
			continue
		}
		if tool.Definition == "" {
			tool.Schema = farLimits.ReplaceAllString(tool.Schema, "")
		}
		schema, err := model.PlainSchema(json.RawMessage(tool.Schema))
		if err == nil {
			schema, err = connector.WithExplanation(tool.Class, schema)
		}
		if err != nil {
			return nil, err
		}
		functions = append(functions, model.Function{Name: tool.Name, Description: tool.Description, Schema: schema})
	}
	return functions, nil
}

func outsideTools(catalog *connector.Catalog, names []domain.ToolName) []domain.ToolName {
	return slices.DeleteFunc(slices.Clone(names), func(name domain.ToolName) bool {
		tool, missing := catalog.Tool(name)
		return missing != nil || tool.Definition == ""
	})
}

// withToolsFor has the model look up the tools that would crowd its window: first those that are not built in, then the extras.
func (s source) withToolsFor(spec domain.ModelSpec) source {
	crowded := func() bool {
		return len(s.functions) > maxOffered || size(model.Request{Functions: s.functions}) > min(s.usualRoom(spec)/2, maxOfferedBytes)
	}
	if s.run.Progress.LooksUpTools || crowded() {
		s.leaveOut(s.outside)
	}
	if crowded() {
		s.leaveOut(extras)
	}
	if len(s.unoffered) == 0 {
		return s
	}
	var names strings.Builder
	for _, name := range s.unoffered {
		names.WriteString(" " + string(name))
	}
	for _, lookup := range s.lookup {
		lookup.Description += " They are:" + domain.Excerpt(names.String(), s.usualRoom(spec)/16)
		s.functions = append(s.functions, lookup, toolRun)
	}
	return s
}

func (s *source) leaveOut(names []domain.ToolName) {
	s.functions = slices.DeleteFunc(slices.Clone(s.functions), func(function model.Function) bool {
		left := slices.Contains(names, function.Name)
		if left {
			s.unoffered = append(s.unoffered, function.Name)
		}
		return left
	})
}

// wrapped is the arguments of tool_run.
type wrapped struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// unwrap returns the call inside one of tool_run.
func unwrap(call model.Call) (model.Call, error) {
	var inner wrapped
	if json.Unmarshal([]byte(call.Arguments), &inner) != nil || inner.Name == "" {
		return call, domain.Invalidf("arguments", "must be a JSON object with a tool's name and its arguments")
	}
	// Some models write the arguments as a string of JSON.
	arguments := string(inner.Arguments)
	if json.Unmarshal(inner.Arguments, &arguments) == nil && arguments == "null" {
		arguments = ""
	}
	return model.Call{Name: inner.Name, Arguments: cmp.Or(arguments, "{}")}, nil
}

// asSpoken puts the calls of tools that the model is not offered back inside tool_run.
func (s source) asSpoken(calls []domain.MessageCall) []domain.MessageCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if slices.Contains(s.unoffered, call.Tool) {
			calls[i].Tool = toolRun.Name
			calls[i].Arguments, _ = domain.Canonical(wrapped{string(call.Tool), call.Arguments}) // They were canonical already.
		}
	}
	return calls
}

type lookupArguments struct {
	Query string `json:"query"`
}

type foundTool struct {
	Name        domain.ToolName `json:"name"`
	Description string          `json:"description"`
	Arguments   json.RawMessage `json:"arguments"`
}

type foundTools struct {
	Tools []foundTool `json:"tools"`
}

// LookupTool returns tool_lookup, which describes tools of the run that the model was not offered.
// The catalog is asked for when the tool is called, since this tool is in it.
func LookupTool(records *store.Store, catalog func() *connector.Catalog) connector.Tool {
	return connector.Tool{
		Name:        domain.ToolLookup,
		Class:       domain.ClassReadOnly,
		Unlisted:    true,
		Description: "You have more tools than those listed. Look one up to learn its arguments, then call it with tool_run.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["query"], "properties": {
			"query": {"type": "string", "maxLength": 500, "description": "A tool's name, or a few words for what you need."}}}`,
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted lookupArguments) (found foundTools, _ error) {
			tools, err := catalog().Of(ctx, records.Queries, run.Owner)
			if err != nil {
				return found, err
			}
			functions, err := functionsOf(tools, run.Tools...)
			found.Tools = []foundTool{}
			for _, function := range bestMatches(functions, wanted.Query) {
				found.Tools = append(found.Tools, foundTool{function.Name, function.Description, function.Schema})
			}
			return found, err
		}),
	}
}

// bestMatches returns the tools that the query names, or else those that have most of its words, in their names above all.
func bestMatches(functions []model.Function, query string) []model.Function {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(query, ",", " ")))
	named := slices.DeleteFunc(slices.Clone(functions), func(f model.Function) bool { return !slices.Contains(words, strings.ToLower(string(f.Name))) })
	if len(named) > 0 {
		return named[:min(len(named), maxFound)]
	}
	scores := map[domain.ToolName]int{}
	for _, word := range strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "_", " ")) {
		word = strings.TrimSuffix(word, "s")
		for _, function := range functions {
			switch {
			case len(word) < 2:
			case strings.Contains(strings.ToLower(string(function.Name)), word):
				scores[function.Name] += 3
			case strings.Contains(strings.ToLower(function.Description), word):
				scores[function.Name]++
			}
		}
	}
	functions = slices.DeleteFunc(functions, func(f model.Function) bool { return scores[f.Name] == 0 })
	slices.SortStableFunc(functions, func(a, b model.Function) int { return scores[b.Name] - scores[a.Name] })
	return functions[:min(len(functions), maxFound)]
}

type resultArguments struct {
	CallID  domain.CallID `json:"call_id"`
	Offset  int           `json:"offset"`
	Length  int           `json:"length"`
	Picture int           `json:"picture"`
}

// resultPage names the entries of memory in a result, so that this copy is withheld with the original.
type resultPage struct {
	extract.TextPage
	connector.Shown
	Memories []domain.MemoryRef `json:"memories,omitempty"`
}

// ResultTool returns result_read, with which the agent reads in pages what its context has no room for.
func ResultTool(records *store.Store) connector.Tool {
	return connector.Tool{
		Name:        domain.ToolResultRead,
		Class:       domain.ClassReadOnly,
		Unlisted:    true,
		Description: "Read an earlier call's result that was cut short or left out.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["call_id"], "properties": {
			"call_id": {"type": "string", "maxLength": 100},
			"offset": {"type": "integer", "minimum": 0},
			"length": {"type": "integer", "minimum": 1, "maximum": 20000},
			"picture": {"type": "integer", "minimum": 1, "description": "Only its pictures, from this one on."}}}`,
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted resultArguments) (resultPage, error) {
			call, err := findCall(ctx, records, &run, wanted.CallID)
			if err != nil {
				return resultPage{}, err
			}
			if wanted.Picture > len(call.Pictures) {
				return resultPage{}, domain.Invalidf("arguments.picture", "the call has %d pictures", len(call.Pictures))
			}
			if wanted.Picture > 0 {
				return resultPage{Shown: connector.Shown{Pictures: call.Pictures[wanted.Picture-1:]}}, nil
			}
			report, held, err := currentReport(ctx, records, run, call)
			if err != nil {
				return resultPage{}, err
			}
			page, err := extract.PageOf(report, wanted.Offset)
			if length := cmp.Or(wanted.Length, extract.TextPageLength); len([]rune(page.Text)) > length {
				page = extract.TextPage{Text: string([]rune(page.Text)[:length]), NextOffset: wanted.Offset + length}
			}
			result := resultPage{TextPage: page, Memories: held}
			if wanted.Offset == 0 {
				result.Pictures = call.Pictures
			}
			return result, err
		}),
	}
}

// findCall looks in the run, and then in those whose context it carries.
func findCall(ctx context.Context, records *store.Store, run *domain.Run, id domain.CallID) (*domain.Call, error) {
	for {
		call, err := records.Call(ctx, run.ID, id)
		if domain.CodeOf(err) != domain.CodeNotFound || !run.Contract.Carried {
			return call, err
		}
		if run, err = records.Run(ctx, run.Contract.Follows); err != nil {
			return nil, err
		}
	}
}
