package domain

import (
	"regexp"
	"strings"
)

// A bracketed phrase is a blank only if it reads like one, so [EXTERNAL], [sic], [1] and [Your order 4471] pass.
const (
	possessive   = `(['’]?s)?`
	blankOpening = `((insert|enter|add your|fill in|name of)[ _][^\[\]<>{}\n@]{1,50}|(your|(recipient|sender)` + possessive + `)[ _][^\[\]<>{}\n@\d]{1,50})`
	blankOwner   = `((first|last|full|company|client|customer|contact|manager|project|product|invoice|order|account|due|meeting|job|phone|email)` + possessive + `[ _])?`
	blankNoun    = `(name|date|time|date and time|amount|price|company|address|phone|number|position|title|signature|recipient|sender|location|deadline|link)([ _]here)?`
	blank        = `(` + blankOpening + `|` + blankOwner + blankNoun + `|contact (information|info|details)|placeholder|todo|tbd|x{3,})`
)

var (
	placeholder = regexp.MustCompile(`(?i)\[ *` + blank + ` *\]|< *(` + blankOpening + `|name|first[ _]name) *>|\{` + blank + `\}|\{\{ *[\w. ]{1,50}\}\}|lorem ipsum dolor`)
	// notProse is a quoted line, which is someone else's words, a code span, or the text of a Markdown link.
	notProse = regexp.MustCompile("(?m)^[ \t]*>.*|`[^`\n]+`|" + `\[[^\[\]\n]*\]\((https?|mailto):`)
)

func checkPlaceholders(action Action) Check {
	const name = "no_placeholders"
	err := eachString(action.Arguments, func(field, text string) error {
		for _, found := range placeholder.FindAllString(notProse.ReplaceAllString(text, "\n"), -1) {
			// A reply must repeat its parent's subject, whatever that holds.
			if inherited := field == "arguments.subject" && action.Reply != nil && strings.Contains(action.Reply.Subject, found); !inherited {
				return Invalidf(field, "has the unfilled placeholder %s", Excerpt(found, 100))
			}
		}
		return nil
	})
	if err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "no placeholder is left unfilled")
}
