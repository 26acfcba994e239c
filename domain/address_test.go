package domain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestAddressIsReadAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	for text, name := range map[string]string{
		" ada@example.org ": "", "<ada@example.org>": "", "Ada Example <ada@example.org>": "Ada Example",
		"Example, Ada B. <ada@example.org>": "Example, Ada B.", `"Example, Ada" <ada@example.org>`: "Example, Ada",
		"Zoë 例 (work)<ada@example.org>": "Zoë 例 (work)",
	} {
		address, err := domain.ParseAddress("to", text)
		require.NoError(t, err)
		assert.Equal(t, []string{name, "ada@example.org"}, []string{address.Name, address.Address})
	}
}

func TestAddressThatCouldMisleadIsRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", "ada", "ada@", "ada@example.org, bo@example.org", "ada@example.org <bo@example.net>", "ada@example.org, Bo <bo@example.net>",
		"Team: ada@example.org;", "ada@example.org (bo@example.net)", `"ada@example.org"@example.net`, "ada@exämple.org",
		"ada@example.org\r\nBcc: bo@example.net", "Ada\x00 <ada@example.org>", `=?utf-8?q?a=0Ab?= "c" <ada@example.org>`,
		strings.Repeat("a", 250) + "@example.org",
	} {
		_, err := domain.ParseAddress("to", text)
		require.Error(t, err, text)
		assert.Equal(t, "to", domain.AsError(err).Field)
	}
}
