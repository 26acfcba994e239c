package telemetry

import (
	"fmt"
	"log/slog"
	"regexp"
)

// Drivers, parsers and net/http quote the value that they could not take, and that value can be someone's mail.
// Each pattern also matches a quotation that was cut short.
var (
	quoted = regexp.MustCompile(`(?s)(\b(?:constraint|relation|column|database|parameter) "\w+")|"(?:[^"\\]|\\.?)*(?:"|$)`)
	// printed is a value as %#v or JSON writes it.
	printed = regexp.MustCompile(`(?s)\{.*\}|\{.*`)
	// addressed is a web address after its scheme, or a mail address. A module's path@v1.2.3, in a stack, is neither.
	addressed = regexp.MustCompile(`(\w://)\S+|[^\s<(,:]+@[\pL\pN.-]+\.\pL{2,}`)
)

// scrub sees every message and value of the log, whichever library wrote it.
func (t *Telemetry) scrub(_ []string, attr slog.Attr) slog.Attr {
	kind := attr.Value.Kind()
	if attr.Key == slog.LevelKey || (kind != slog.KindString && kind != slog.KindAny) {
		return attr
	}
	text := t.secrets.Load().Redact(fmt.Sprint(attr.Value.Any()))
	text = quoted.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] != '"' {
			return match // A name from the schema.
		}
		return `"…"`
	})
	if kind == slog.KindAny {
		text = printed.ReplaceAllString(text, "{…}")
	}
	return slog.String(attr.Key, addressed.ReplaceAllString(text, "${1}…"))
}
