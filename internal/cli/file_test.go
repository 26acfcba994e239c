package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign/countersign/internal/ops/datadir"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.txt")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	const text = "{\"instructions\": \"Sign as Zoë.\"}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, content := range []string{text, "\ufeff" + text, wide} {
		path := saved(t, content)
		value, err := readJSON(path)
		require.NoError(t, err)
		require.JSONEq(t, text, string(value))
		profile, err := readProfile(path)
		require.NoError(t, err)
		require.Equal(t, "Sign as Zoë.", profile.Instructions)
		line, err := datadir.ReadLine(path)
		require.NoError(t, err)
		require.Equal(t, text, line+"\r\n")
	}
}

func TestJSONFileNamesTheLineOfItsFault(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"a\": 1,\n}\n":     "line 3: invalid character '}'",
		"{\n// Mine\n}":         "line 2: invalid character '/'",
		"":                      "line 1: unexpected end",
		"{\n\"a\": \"Zo\xeb\"}": "saved.txt: line 2 is not UTF-8",
	} {
		_, err := readJSON(saved(t, content))
		require.ErrorContains(t, err, want)
	}
}
