package plaintext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/internal/format/plaintext"
)

func TestMarkedEncodingsGiveTheSameText(t *testing.T) {
	for _, content := range []string{"é\n", "\xef\xbb\xbfé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		text, err := plaintext.Decode([]byte(content))
		assert.NoError(t, err)
		assert.Equal(t, "é\n", text)
	}
}

func TestAnyOtherIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"a\r\nb\rZo\xeb\n":                       "line 3 is not UTF-8 text; save it as UTF-8",
		"\xef\xbb\xbfa\nZo\xeb":                  "line 2 is not UTF-8",
		strings.Repeat("é\n", 9000) + "Zo\xeb\n": "line 9001 is not UTF-8",
		"a\x00\n\x00":                            "line 1 holds a NUL byte",
	} {
		_, err := plaintext.Decode([]byte(content))
		assert.ErrorContains(t, err, want)
	}
}
