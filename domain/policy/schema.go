package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign/countersign/domain"
)

// maxSchemaBytes is the size of a JSON Schema, such as a run's output_schema.
const maxSchemaBytes = 64 << 10

// Schema is a compiled JSON Schema.
type Schema struct{ compiled *jsonschema.Schema }

// CompileSchema compiles a JSON Schema. It loads nothing: a $ref can point only into the schema itself. Formats are checked only if some are given.
func CompileSchema(field string, schema json.RawMessage, formats ...*jsonschema.Format) (Schema, error) {
	if len(schema) > maxSchemaBytes {
		return Schema{}, domain.TooLarge(field, len(schema), maxSchemaBytes)
	}
	const name = "urn:countersign:schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	for _, format := range formats {
		compiler.RegisterFormat(format)
		compiler.AssertFormat()
	}
	canonical, err := domain.Canonical(schema)
	document, decodeErr := jsonschema.UnmarshalJSON(bytes.NewReader(canonical))
	if err = domain.FirstError(err, decodeErr, domain.EachString(schema, domain.CheckText)); err == nil {
		err = compiler.AddResource(name, document)
	}
	var compiled *jsonschema.Schema
	if err == nil {
		compiled, err = compiler.Compile(name)
	}
	if err != nil {
		return Schema{}, domain.Invalidf(field, "is not a JSON Schema: %s", domain.Excerpt(err.Error(), 500))
	}
	return Schema{compiled}, nil
}

// Has reports whether the schema names this property of the whole document, by itself or in a schema that it applies there.
func (s Schema) Has(property string) bool {
	seen := map[*jsonschema.Schema]bool{}
	var has func(*jsonschema.Schema) bool
	has = func(schema *jsonschema.Schema) bool {
		if schema == nil || seen[schema] {
			return false
		}
		seen[schema] = true
		applied := slices.Concat([]*jsonschema.Schema{schema.Ref, schema.Then, schema.Else}, schema.AllOf, schema.AnyOf, schema.OneOf)
		return schema.Properties[property] != nil || slices.ContainsFunc(applied, has)
	}
	return has(s.compiled)
}

// Validate blames the first part of a document that breaks the schema.
func (s Schema) Validate(field string, document json.RawMessage) error {
	// Floats, since the validator panics on a number such as 1e9999999 if it is given the digits.
	var value any
	if json.Unmarshal(document, &value) != nil {
		return domain.Invalidf(field, "must be JSON and nothing else")
	}
	fault, broken := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value))
	if !broken {
		return nil
	}
	// Of a choice between schemas, no one branch's complaint is the reason.
	for len(fault.Causes) > 0 && !strings.HasSuffix(strings.Join(fault.ErrorKind.KeywordPath(), ""), "Of") {
		fault = fault.Causes[0]
	}
	for _, part := range fault.InstanceLocation {
		if _, err := strconv.Atoi(part); err == nil {
			field += "[" + part + "]"
		} else {
			field += "." + domain.CleanText(domain.Excerpt(part, 60))
		}
	}
	reason := inWords(fault.ErrorKind)
	if len(fault.Causes) > 0 {
		reason = strings.Join(strings.Fields(fault.Error()), " ")
	}
	return domain.Invalidf(field, "%s", domain.CleanText(domain.Excerpt(reason, 1000)))
}
