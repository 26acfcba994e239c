package e2e

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
)

// describedOperation is a route as the OpenAPI document has it.
type describedOperation struct {
	ID         string `json:"operationId"`
	Parameters []struct{ Name string }
	Responses  map[string]struct {
		Content map[string]struct {
			Schema struct {
				Ref string `json:"$ref"`
			}
		}
	}
}

func (o describedOperation) takes(name string) bool {
	return slices.Contains(o.Parameters, struct{ Name string }{name})
}

// describedPaths returns the operations by path and method.
func (s *site) describedPaths() map[string]map[string]describedOperation {
	var document struct {
		Paths map[string]map[string]describedOperation
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.raw("", "GET /openapi.json", "").body), &document))
	require.NotEmpty(s.t, document.Paths)
	return document.Paths
}

func TestEveryRouteKeepsTheConventions(t *testing.T) {
	t.Parallel()
	for path, methods := range newSite(t, setup{}).describedPaths() {
		for _, operation := range methods {
			_, named := reflect.TypeFor[*client.Client]().MethodByName(strings.ToUpper(operation.ID[:1]) + operation.ID[1:])
			assert.True(t, named, "the Go client has no method named for %s", operation.ID)

			lists := strings.HasPrefix(operation.ID, "list")
			reply := operation.Responses[strconv.Itoa(http.StatusOK)].Content["application/json"].Schema.Ref
			assert.Equal(t, []bool{lists, lists, lists}, []bool{operation.takes("limit"), operation.takes("cursor"), strings.Contains(reply, "/Page")},
				"%s: lists, and only lists, take limit and cursor and give a page", operation.ID)

			if _, creates := operation.Responses[strconv.Itoa(http.StatusCreated)]; creates {
				assert.True(t, operation.takes("Idempotency-Key"), "%s creates something", operation.ID)
			}
			assert.Contains(t, operation.Responses["default"].Content, "application/problem+json", path)
		}
	}
}

func TestDescribedRepliesCanGainFields(t *testing.T) {
	t.Parallel()
	var document struct {
		Components struct {
			Schemas map[string]struct{ AdditionalProperties json.RawMessage }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(newSite(t, setup{}).read("/openapi.json").body), &document))
	require.Contains(t, document.Components.Schemas, "Run")
	for name, schema := range document.Components.Schemas {
		assert.NotEqual(t, "false", string(schema.AdditionalProperties), name)
	}
}
