package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

func TestQuotedNumbersAreRead(t *testing.T) {
	t.Parallel()
	quoted := oneModel + "    price: {input: \"0.5\", output: '2'}\nlimits:\n  per_week: {tokens: \"2000\", cost_usd: \"10.5\"}\n"
	got, err := parse(quoted)
	require.NoError(t, err)
	want, err := parse(strings.NewReplacer(`"`, "", "'", "").Replace(quoted))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, domain.USD(0.5), *got.Models[0].Price.Input)
}

func TestMistypedValueNamesItsLineAndForm(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"limits:\n  per_week:\n    tokens: 500.000 # a week\n": `line 3: "500.000" must be a whole number`,
		"limits:\n  per_week:\n    tokens: 500,000\n":          "line 3: the value must be a whole number",
		"limits:\n  per_week:\n    cost_usd: 10,5\n":           "line 3: the value must be a number such as 1250.5",
		"limits:\n  per_week:\n    cost_usd: $10\n":            "line 3: the value must be a number such as 1250.5",
		"mail:\n  label: yes\n":                                "line 2: the value must be true or false",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestConfigAndPolicyRefuseAlike(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"assurance:\n  max_recipients: 1\n  2026: x\n":           "line 3: the key",
		"assurance:\n  max_recipients: 0.5\n":                    `line 2: "0.5" must be a whole number`,
		"# One\r\n# Two\r\nassurance:\r\n  max_recipient: 1\r\n": `line 4: unknown field "max_recipient"`,
		"assurance:\n  max_recipients:\u00a01\n":                 "line 2: it has a no-break space",
		"assurance:\n\u00a0\u00a0max_recipients: 1\n":            "line 2: it has a no-break space",
		"assurance:\n\tmax_recipients: 1\n":                      "indent with spaces",
		"```yaml\nassurance:\n```\n":                             "remove any ``` lines",
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want)
		_, err = config.ParseRules("rules", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestProfileMistakeNamesItsLineOrField(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"defaults:\n  budget: {steps: \"20\"}\n": "defaults.budget.steps must be a whole number in digits alone, such as 2000, without quotes",
		"defaults:\n  tools: mail_send\n":        "defaults.tools must be a list, such as [a, b]",
		"name: a\ninstruction: b\n":              `unknown field "instruction"`,
		"name: a\n---\nname: b\n":                "line 3: the file holds more than one YAML document; remove the --- between them",
		"# Nothing yet.\n":                       "it is empty",
		"":                                       "it is empty",
	} {
		assert.EqualError(t, config.DecodeAsJSON(text, new(domain.Profile)), want)
	}
}

func TestAKeyThatIsNotTextDoesNotEmptyItsSection(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"2026", "1.5", "true", "null", "~", ".inf", "!!int 1", "&a 1"} {
		_, err := config.Parse(strings.NewReader("assurance:\n  max_recipients: 1\n  " + key + ": x\n"))
		require.ErrorContains(t, err, "line 3: the key", key)
	}
}

func TestValueThatStartsWithAnExclamationMarkNeedsQuotes(t *testing.T) {
	for _, text := range []string{"\nmodels: ! a", "\nmodels: !!str a", "assurance:\n  rules: [{name: a, require: ! false}]"} {
		_, err := config.Parse(strings.NewReader(text))
		require.ErrorContains(t, err, "line 2: put a value that starts with ! in quotes", text)
	}
	var grant struct{ Condition string }
	require.ErrorContains(t, config.DecodeAsJSON("condition: ! false", &grant), "in quotes")
	require.NoError(t, config.DecodeAsJSON("condition: '! false'", &grant))
	require.Equal(t, "! false", grant.Condition)
	require.NoError(t, config.DecodeAsJSON("condition: a != b && !c", &grant))
	require.Equal(t, "a != b && !c", grant.Condition)
}
