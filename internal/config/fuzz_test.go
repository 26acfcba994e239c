package config_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/config"
)

// FuzzParse holds that a file means the same as Windows saves it, and that an unknown key after it is never passed over.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"models:\n  - {model: qwen3, base_url: 'http://models.example/v1', price: {input: 1, output: 2}} # local\n",
		"mcp_servers:\n  - name: files\n    command: [x, 1.10]\n    timeout: 5s\n    tools: {read: {class: read_only}}\n",
		"---\nassurance:\n  rules:\n    - name: a\n      require: |\n        true\n",
		"tools:\n  - {name: pay, description: Pays., schema: {type: object}}\n",
		"web_fetch: {allowed_hosts: &a ['*.example.org'], allowed_networks: [192.0.2.0/24]}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, err := config.Parse(strings.NewReader(text))
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		windows, err := config.Parse(strings.NewReader("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")))
		require.NoError(t, err)
		require.Equal(t, read, windows)
		_, err = config.Parse(strings.NewReader(text + "\nassurence: {max_recipients: 1}\n"))
		require.Error(t, err)
	})
}

func TestAKeyThatIsNotTextDoesNotEmptyItsSection(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"2026", "1.5", "true", "null", "~", ".inf", "!!int 1", "&a 1"} {
		_, err := config.Parse(strings.NewReader("assurance:\n  max_recipients: 1\n  " + key + ": x\n"))
		require.ErrorContains(t, err, "line 3: the key", key)
	}
}
