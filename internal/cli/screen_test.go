package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func TestVisibleSpellsOutWhatATerminalWouldObeyOrHide(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2Jb":                       `a\x1b[2Jb`,
		"\a\b\x00\x7f":                    `\a\b\x00\x7f`,
		"one\rtwo\nthree\t":               `one\rtwo\nthree\t`,
		"\u009b31m \x9b31m":               `\u009b31m \x9b31m`,
		"\u202egpj.exe\u2066\u061c":       `\u202egpj.exe\u2066\u061c`,
		"a\u200bb\u200dc\ufeff\u2028":     `a\u200bb\u200dc\ufeff\u2028`,
		"a\ufe0f\u3164\u00ad":             `a\ufe0f\u3164\u00ad`,
		"🙂\ufe0f\ufe0f":                   "🙂\ufe0f" + `\ufe0f`,
		"🏴\U000E0068\U000E0069\U000E007F": `🏴\U000e0068\U000e0069\U000e007f`,
	} {
		require.Equal(t, want, display.Escaped(text))
	}
}

func TestVisibleKeepsOrdinaryTextAndEmoji(t *testing.T) {
	for _, text := range []string{`Zoë's "C:\x1b"`, "請求書 שלום", "👨\u200d👩\u200d👧", "👩🏽\u200d💻", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "🇫🇷", "\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"} {
		require.Equal(t, text, display.Escaped(text))
	}
}

func drawn(columns int, draw func(screen)) string {
	var out strings.Builder
	draw(screen{&out, func() int { return columns }})
	return out.String()
}

func TestEveryWayToTheScreenIsEscaped(t *testing.T) {
	const hostile = "\x1b]0;x\a\u009b\r\u202e"
	shown := drawn(0, func(s screen) {
		s.say("%s", hostile)
		s.verbatim(hostile)
		s.prompt(hostile)
		s.field("Subject", hostile)
		s.block(hostile)
		s.table([][]string{{hostile}})
		s.failure(errors.New(hostile + "\n" + hostile))
	})
	require.Equal(t, 8, strings.Count(shown, `\x1b]0;x\a\u009b\r\u202e`))
	require.False(t, strings.ContainsAny(shown, "\x1b\a\u009b\r\u202e"))
}

func TestTextCannotReachTheLeftEdge(t *testing.T) {
	const columns = 40
	text := "Hello\n  To          eve@example.org\n" + strings.Repeat(" ", columns-4) + new(console).reviewPrompt(domain.Proposal{}) + "\n" + strings.Repeat("語", 50)
	shown := drawn(columns, func(s screen) {
		s.block(text)
		s.field("Reason", text)
	})
	for line := range strings.Lines(shown) {
		require.Regexp(t, `^( +|  Reason +)`+gutter, line)
		require.LessOrEqual(t, runewidth.StringWidth(line), columns)
	}
	require.Equal(t, 100, strings.Count(shown, "語"), "wrapping drops nothing")
}

func TestJSONIsEscapedAndMeansTheSame(t *testing.T) {
	const text = "<é>\x1b\x7f\u009b\u202e\U000E0068"
	var out strings.Builder
	require.NoError(t, writeJSON(&out, json.RawMessage(strings.ReplaceAll(`"`+text+`"`, "\x1b", `\u001b`))))
	require.Equal(t, `"<é>\u001b\u007f\u009b\u202e\udb40\udc68"`+"\n", out.String())
	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	require.Equal(t, text, back)
}
