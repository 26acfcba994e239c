package domain

import (
	"encoding/json"
	"regexp"
	"strings"
)

// credentialShapes are formats that hardly ever occur in honest prose.
var credentialShapes = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"an AWS access key", regexp.MustCompile(`\b(AKIA|ASIA)[A-Z0-9]{16}\b`)},
	{"an API key", regexp.MustCompile(`\bsk-((proj|ant|svcacct|admin|or|live|test)-[\w-]{20,}|[A-Za-z0-9]{20,})`)},
	{"a Stripe key", regexp.MustCompile(`\b[sr]k_(live|test)_[A-Za-z0-9]{16,}`)},
	{"a GitHub token", regexp.MustCompile(`\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,})`)},
	{"a GitLab token", regexp.MustCompile(`\bglpat-[\w-]{20,}`)},
	{"a Slack token", regexp.MustCompile(`\bxox[abeprs]-[A-Za-z0-9-]{10,}`)},
	{"a Google credential", regexp.MustCompile(`\b(AIza[\w-]{35}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,})`)},
	{"a Countersign token", regexp.MustCompile(`\bcs_(owner|agent)_[a-z0-9]{20,}`)},
	{"a JSON Web Token", regexp.MustCompile(`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`)},
	{"a bearer token", regexp.MustCompile(`(?i)\bauthorization: *(bearer|basic) +[\w.+/=-]{16,}`)},
	{"a password in an address", regexp.MustCompile(`\b[a-z][a-z0-9+]*://[^\s/:@]+:[^\s/@]+@[\w.-]+`)},
	// The value must mix in a digit, so that "Password: forgotten" passes.
	{"a password", regexp.MustCompile(`(?i)(\b|_)(password|passwd|api[ _-]?key|secret([ _-]?(access[ _-]?)?key)?|access[ _-]?token)"? *[:=] *(\S{5,}\d|\S{2,}\d\S{3,}|\S?\d\S{5,})`)},
}

// checkCredentials never quotes what it finds, since its reason goes into the ledger and to the model.
func checkCredentials(arguments json.RawMessage) Check {
	const name = "no_credentials"
	err := eachString(arguments, func(field, text string) error {
		for _, shape := range credentialShapes {
			if shape.pattern.MatchString(text) {
				return Invalidf(field, "holds what looks like %s", shape.name)
			}
		}
		return nil
	})
	if err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "no text looks like a credential")
}

// A bracketed phrase is a blank only if it reads like one, so [EXTERNAL], [sic], [1] and [Ticket 42] pass.
const (
	blankOpening = `(your|insert|enter|add your|fill in|recipient'?s?|sender'?s?)[ _][^\[\]<>{}\n@]{1,50}`
	blankOwner   = `((first|last|full|company|client|customer|contact|manager|project|product|invoice|order|account|due|meeting|job|phone|email)('?s)?[ _])?`
	blankNoun    = `(name|date|time|amount|price|company|address|phone|number|position|title|signature|recipient|sender|location|deadline)([ _]here)?`
	blank        = `(` + blankOpening + `|` + blankOwner + blankNoun + `|placeholder|todo|tbd|x{3,})`
)

var placeholder = regexp.MustCompile(`(?i)\[ *` + blank + ` *\]|< *(` + blankOpening + `|name|first[ _]name) *>|\{` + blank + `\}|\{\{ *[\w. ]{1,50}\}\}|lorem ipsum`)

func checkPlaceholders(arguments json.RawMessage) Check {
	const name = "no_placeholders"
	err := eachString(arguments, func(field, text string) error {
		for line := range strings.Lines(text) {
			if found := findPlaceholder(line); found != "" {
				return Invalidf(field, "has the unfilled placeholder %s", found)
			}
		}
		return nil
	})
	if err != nil {
		return failed(name, "%v", err)
	}
	return passed(name, "no placeholder is left unfilled")
}

// findPlaceholder passes over quoted lines, which are someone else's words, and the text of Markdown links.
func findPlaceholder(line string) string {
	if strings.HasPrefix(line, ">") {
		return ""
	}
	for _, span := range placeholder.FindAllStringIndex(line, -1) {
		if !strings.HasPrefix(line[span[1]-1:], "](http") {
			return line[span[0]:span[1]]
		}
	}
	return ""
}
