package domain_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestArgumentsHaveOneSpelling(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{"": "{}", " null ": "{}", `{"b": 1.0, "a": "\u003c\u00e9"}`: `{"a":"<é","b":1}`} {
		canonical, err := domain.CanonicalArguments(json.RawMessage(raw))
		require.NoError(t, err)
		assert.Equal(t, want, string(canonical))
	}
}

func TestArgumentsThatCannotBeStoredOrAgreedOnAreRefused(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ raw, want string }{
		{`[]`, "must be a JSON object"},
		{`{"a":`, "not well-formed"},
		{`{"a": 1, "a": 2}`, "not well-formed"},
		{`{"a": 1e999}`, "not well-formed"},
		{"{\"a\": \"\xff\"}", "not well-formed"},
		{`{"a": "\ud800"}`, "not well-formed"},
		{`{"to": ["a", "\u0000"]}`, "arguments.to[1]: must not contain a NUL"},
		{`{"a":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}`, "nested more than"},
		{`{"body": "` + strings.Repeat("a", domain.MaxTextBytes+1) + `"}`, "arguments.body: is 1048577 bytes"},
		{strings.Repeat("a", domain.MaxArgumentsBytes+1), "arguments: is 4194305 bytes"},
	} {
		_, err := domain.CanonicalArguments(json.RawMessage(tc.raw))
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestTextIsCutByCharactersAndCleaned(t *testing.T) {
	t.Parallel()
	full := "例例例"
	assert.Equal(t, []string{"例例…", "例例"}, []string{domain.Excerpt(full, 2), domain.Excerpt("例例", 2)})
	assert.Equal(t, "a\uFFFDb\uFFFD", domain.CleanText("a\x00b\xff"))
}

// FuzzCanonicalArguments holds that the canonical form says the same, is its own canonical form, and can be stored.
func FuzzCanonicalArguments(f *testing.F) {
	for _, seed := range []string{`{"b":1e2,"a":["é\u2028<",null]}`, `{"a":1,"a":2}`, `{"a":"\ud800"}`, `{"a":-0,"b":1e-400}`, `{"\u0000":1}`, "{\"a\":\"\xff\"}", " null "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		canonical, err := domain.CanonicalArguments(json.RawMessage(text))
		if err != nil {
			require.NotEqual(t, domain.CodeInternal, domain.CodeOf(err))
			require.NoError(t, domain.CheckText("the error", err.Error()))
			return
		}
		require.NoError(t, domain.CheckText("arguments", string(canonical)))
		again, err := domain.CanonicalArguments(canonical)
		require.NoError(t, err)
		require.Equal(t, string(canonical), string(again))
		if text = strings.TrimSpace(text); text != "" && text != "null" {
			require.JSONEq(t, text, string(canonical))
		}
	})
}
