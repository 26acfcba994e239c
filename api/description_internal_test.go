package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// An operation that is renamed fails a test until callers has it, and would otherwise lose its remark in silence.
func TestEachRemarkIsForAnOperation(t *testing.T) {
	var known []string
	for _, group := range callers {
		known = append(known, strings.Fields(group.operations)...)
	}
	for _, remark := range remarks {
		assert.Contains(t, known, remark.operation)
	}
}
