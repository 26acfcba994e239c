package config

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/countersign/countersign/domain"
)

// checkKeys refuses a key that is not plain text. At one such as 2026 or true, the decoder drops the whole section without a word.
func checkKeys(text string) error {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return err
	}
	var search keySearch
	for _, document := range file.Docs {
		ast.Walk(&search, document)
	}
	if key := search.first; key != nil {
		return fmt.Errorf("line %d: the key %q is not text to YAML; remove it, or put it in quotes", key.GetToken().Position.Line, domain.Excerpt(key.String(), 60))
	}
	return nil
}

// keySearch stands in for ast.Filter, which panics at an empty document.
type keySearch struct{ first ast.MapKeyNode }

func (s *keySearch) Visit(node ast.Node) ast.Visitor {
	if pair, is := node.(*ast.MappingValueNode); is && s.first == nil && pair.Key.Type() != ast.StringType && !pair.Key.IsMergeKey() {
		s.first = pair.Key
	}
	return s
}
