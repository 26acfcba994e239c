package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/usertest"
)

type toolContract struct {
	Class  domain.ToolClass `json:"class,omitempty"`
	Input  json.RawMessage  `json:"input"`
	Output json.RawMessage  `json:"output,omitempty"`
}

func TestReleasedAPIAndToolsAreStillServed(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{script: fakemodel.Turns(says("Done.")), config: "mail: {label: true}\n"})
	compat.Keep(t, "openapi.json", []byte(strings.ReplaceAll(s.read("/openapi.json").Body, s.url, "http://127.0.0.1:7420")), compat.APIBreaks)

	var names []domain.ToolName
	builtIn, overMCP := map[domain.ToolName]toolContract{}, map[string]toolContract{}
	for _, tool := range must(s.api.ListTools(t.Context()).All())(t) {
		builtIn[tool.Name], names = toolContract{Class: tool.Class, Input: tool.Schema}, append(names, tool.Name)
	}
	for tool, err := range s.user().Outsider(domain.TokenRequest{Name: "bot", Tools: names}).Client.Tools(t.Context(), nil) {
		require.NoError(t, err)
		overMCP[tool.Name] = toolContract{Input: must(json.Marshal(tool.InputSchema))(t), Output: must(json.Marshal(tool.OutputSchema))(t)}
	}
	require.NotEmpty(t, overMCP)
	compat.Keep(t, "tools.json", must(json.MarshalIndent(builtIn, "", " "))(t), compat.ToolBreaks)
	compat.Keep(t, "mcp-tools.json", must(json.MarshalIndent(overMCP, "", " "))(t), compat.ToolBreaks)
}

func (s *site) read(path string) usertest.Reply { return s.raw(s.token, "GET "+path, "") }

// fleeting are the routes whose replies tell of the moment or of the binary, and not only of the records.
var fleeting = regexp.MustCompile(`^/v1/(server|tools|usage|webhooks|audit/archive)\b|/(live|evidence|suggested-\w+)$`)

// readablePaths returns each path that answers a GET with records. A parameter takes every value in the list before it.
func (s *site) readablePaths() (paths []string) {
	var document struct {
		Paths map[string]struct{ Get json.RawMessage }
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.read("/openapi.json").Body), &document))
	for route, methods := range document.Paths {
		if methods.Get != nil && !fleeting.MatchString(route) {
			paths = append(paths, s.expand(route)...)
		}
	}
	return paths
}

func (s *site) expand(route string) (paths []string) {
	list, rest, hasParameter := strings.Cut(route, "/{")
	reply := s.read(list)
	var content struct {
		Items []struct{ ID, Name string }
		// An open run's report counts the time until now.
		Status *domain.RunStatus
	}
	if reply.Status != http.StatusOK {
		return nil
	}
	_ = json.Unmarshal([]byte(reply.Body), &content) // Not every reply is of this shape.
	if !hasParameter {
		if strings.HasSuffix(route, "/report") && (content.Status == nil || !content.Status.Ended()) {
			return nil
		}
		return []string{route}
	}
	_, rest, _ = strings.Cut(rest, "}")
	for _, item := range content.Items {
		paths = append(paths, s.expand(fmt.Sprint(list, "/", cmp.Or(item.ID, item.Name), rest))...)
	}
	return paths
}

// replies returns what each path answers, without the ports that differ from one test to the next.
func (s *site) replies(paths []string) []byte {
	replies := map[string]json.RawMessage{}
	for _, path := range paths {
		replies[path] = json.RawMessage(loopbackAddress.ReplaceAllString(s.read(path).Body, "loopback"))
	}
	return must(json.Marshal(replies))(s.t)
}

func (s *site) requireReplies(frozen []byte, declared compat.Declared) {
	var recorded map[string]json.RawMessage
	require.NoError(s.t, json.Unmarshal(frozen, &recorded))
	require.Contains(s.t, recorded, "/v1/runs")
	breaks := must(compat.ReplyBreaks(frozen, s.replies(slices.Collect(maps.Keys(recorded)))))(s.t)
	breaks = declared.UndeclaredInReplies(breaks)
	require.Zero(s.t, len(breaks), strings.Join(breaks, "\n"))
}
