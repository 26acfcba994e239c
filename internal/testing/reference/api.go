package reference

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

type document struct {
	Info       struct{ Description string }
	Paths      map[string]map[string]*operation
	Components struct{ Schemas map[string]*schema }

	// operations are in the order of their paths. statuses has the HTTP status of each error code that one of them can answer with.
	operations []*operation
	statuses   map[string]string
}

type operation struct {
	OperationID, Summary, Description string
	Tags                              []string
	Parameters                        []struct {
		Name, In, Description string
		Required              bool
		Schema                schema
	}
	RequestBody struct {
		Required bool
		Content  content
	}
	Responses map[string]struct {
		Codes   []string `json:"x-codes"`
		Content content
	}

	route string
	codes []string
}

type content map[string]struct{ Schema schema }

// glossaries are the sets of constants in package domain that a client meets. The first three are also schemas.
var glossaries = []struct {
	heading, schema, typeName string
	prefixes                  []string
}{
	{"Error codes", "ErrorCode", "Code", nil},
	{"Warning codes", "WarningCode", "WarningCode", nil},
	{"Event types", "EventType", "EventType", nil},
	{"Run statuses", "", "RunStatus", nil},
	{"Run reasons", "", "Reason", []string{"Wait", "Pause"}},
	{"Step kinds", "", "StepKind", nil},
	{"Call statuses", "", "CallStatus", nil},
	{"Proposal statuses", "", "ProposalStatus", nil},
	{"Origins", "", "Origin", nil},
	{"Audit kinds", "", "AuditKind", nil},
	{"Routine reasons", "", "Reason", []string{"Routine"}},
	{"Why a grant ended", "", "GrantEnd", nil},
	{"Unmailed rows", "", "UnmailedCause", nil},
}

// API returns api.md.
func (s *Source) API(openAPI string) string {
	var d document
	require.NoError(s.t, json.Unmarshal([]byte(openAPI), &d))
	d.index()
	p := newPage(s.t, "HTTP API", "the OpenAPI document, which a server gives at `/openapi.json` and `api` defines, and from the comments on the codes in `domain`")
	var headings []string
	for line := range strings.Lines(d.Info.Description) {
		if heading, is := strings.CutPrefix(line, "## "); is {
			headings = append(headings, strings.TrimSpace(heading))
		}
	}
	headings = append(headings, "Operations", "Schemas")
	for _, glossary := range glossaries {
		headings = append(headings, glossary.heading)
	}
	p.contents(headings...)
	p.block("%s", strings.TrimSpace(d.Info.Description))
	d.writeOperations(p)
	d.writeSchemas(p)
	for _, glossary := range glossaries {
		p.block("## %s", glossary.heading)
		words := s.words(p, glossary.typeName, glossary.prefixes...)
		if glossary.schema != "ErrorCode" {
			p.glossary("Value", words)
			continue
		}
		p.block("A code with no status is never a request's answer. It is the `error` of a call, a proposal, an attempt or a run.")
		var rows [][]string
		for _, word := range words {
			rows = append(rows, []string{code(word.value), d.statuses[word.value], inline(word.meaning)})
		}
		p.table(rows, "Code", "Status", "Meaning")
	}
	return p.String()
}

func (d *document) index() {
	d.statuses = map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(d.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(d.Paths[path])) {
			op := d.Paths[path][method]
			op.route = strings.ToUpper(method) + " " + path
			for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
				for _, code := range op.Responses[status].Codes {
					op.codes, d.statuses[code] = append(op.codes, code), status
				}
			}
			d.operations = append(d.operations, op)
		}
	}
}

// named links to a schema. Pages, which all look alike, have no heading.
func (d *document) named(name string) string {
	if paged := d.Components.Schemas[name]; paged.Properties["next_cursor"] != nil {
		return link("page", "Paging") + " of " + paged.Properties["items"].Items.kind(d.named)
	}
	return link(name, d.heading(name))
}

func (d *document) heading(schema string) string {
	for _, glossary := range glossaries {
		if glossary.schema == schema {
			return glossary.heading
		}
	}
	if slices.ContainsFunc(d.operations, func(op *operation) bool { return strings.EqualFold(op.OperationID, schema) }) {
		return schema + " (schema)" // An anchor ignores letter case.
	}
	return schema
}

func (d *document) writeOperations(p *page) {
	common := slices.Clone(d.operations[0].codes)
	var collections []string
	for _, op := range d.operations {
		common = slices.DeleteFunc(common, func(code string) bool { return !slices.Contains(op.codes, code) })
		collections = append(collections, "/v1/"+op.Tags[0])
	}
	p.block("## Operations")
	p.contents(slices.Compact(slices.Clone(collections))...)
	p.block("Each has a method of the same name in the Go package `client`. Beside its own %s, any can answer with %s.", link("errors", "Error codes"), code(common...))
	for i, op := range d.operations {
		if i == 0 || collections[i] != collections[i-1] {
			p.block("### %s", collections[i])
		}
		p.block("#### %s", op.OperationID)
		p.block("%s: %s.", code(op.route), inline(p.need("The operation "+op.OperationID, op.Summary)))
		p.prose(p.need("The operation "+op.OperationID, op.Description))
		d.writeExchange(p, op, slices.DeleteFunc(slices.Clone(op.codes), func(code string) bool { return slices.Contains(common, code) }))
	}
}

func (d *document) writeExchange(p *page, op *operation, codes []string) {
	var lines []string
	var rows [][]string
	for _, parameter := range op.Parameters {
		parameter.Schema.Description = cmp.Or(parameter.Description, parameter.Schema.Description)
		switch meaning := parameter.Schema.meaning(); {
		case parameter.Name == "Idempotency-Key":
			lines = append(lines, "- Honours "+link(code(parameter.Name), "Idempotency"))
		case parameter.Name != "limit" && parameter.Name != "cursor" && (parameter.In != "path" || meaning != ""):
			rows = append(rows, []string{fieldName(parameter.Name, parameter.Required), parameter.In, parameter.Schema.kind(d.named), meaning})
		}
	}
	if body := d.kinds(op.RequestBody.Content); body != "" {
		if !op.RequestBody.Required {
			body += ", or none"
		}
		lines = append(lines, "- Body: "+body)
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		if status[0] == '2' {
			lines = append(lines, "- Reply: "+status+" with "+d.kinds(op.Responses[status].Content))
		}
	}
	if len(codes) > 0 {
		lines = append(lines, "- Errors: "+code(codes...))
	}
	p.block("%s", strings.Join(lines, "\n"))
	p.table(rows, "Parameter", "In", "Type", "Meaning")
}

func (d *document) kinds(bodies content) string {
	var kinds []string
	for _, mediaType := range slices.Sorted(maps.Keys(bodies)) {
		switch body := bodies[mediaType].Schema; {
		case mediaType != "application/json":
			kinds = append(kinds, code(mediaType))
		case body.ContentEncoding != "": // Huma describes a download as if it were JSON.
			kinds = append(kinds, "the file's bytes")
		default:
			kinds = append(kinds, body.kind(d.named))
		}
	}
	return strings.Join(kinds, ", or ")
}

func (d *document) writeSchemas(p *page) {
	p.block("## Schemas")
	p.block("A request must give the fields in bold, and a reply always has them.")
	for _, name := range slices.Sorted(maps.Keys(d.Components.Schemas)) {
		if object := d.Components.Schemas[name]; object.Enum == nil && object.Properties["next_cursor"] == nil {
			p.block("### %s", d.heading(name))
			p.table(object.fields("", d.named), "Field", "Type", "Meaning")
		}
	}
}
