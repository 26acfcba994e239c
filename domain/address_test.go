package domain_test

import (
	"net/mail"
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

// FuzzAddress holds that mail goes to the address that the owner reads, and that a list of addresses splits back into them.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"a@example.org", "Lovelace, Ada <a@example.org>", `"b@example.org; x" <a@example.org>`, "a@example.org (b)", "g: a@example.org;", "=?utf-8?q?=0A?= <a@example.org>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := domain.ParseAddress("to", text)
		if err != nil {
			require.Equal(t, "to", domain.AsError(err).Field)
			return
		}
		text = strings.TrimSpace(text)
		require.True(t, text == address.Address || strings.HasSuffix(text, "<"+address.Address+">"))
		if list, err := mail.ParseAddressList(text); err == nil {
			require.Len(t, list, 1)
			require.Equal(t, list[0].Address, address.Address)
		}
		require.Equal(t, []string{text, text, "z@example.org"}, domain.SplitAddresses(text+", "+text+";z@example.org"))
	})
}
