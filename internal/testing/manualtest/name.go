package manualtest

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	variablePattern = regexp.MustCompile(`\bCOUNTERSIGN_[A-Z_]+`)
	makePattern     = regexp.MustCompile(`^make((?: [a-z-]+)+)`)
	// fieldsPattern is a name, a key with its value, or a body such as {title, documents?}.
	fieldsPattern = regexp.MustCompile(`^([a-z][a-z0-9_]*(\.[a-z0-9_]+)*\??|[a-z_]+: [a-z_]+|\{[a-z0-9_?,:{}\[\] ]+\})$`)
	goPattern     = regexp.MustCompile(`^\*?(\w+\.[A-Z]\w+|(Err|Test)[A-Z]\w+)$`)
	snakePattern  = regexp.MustCompile(`\b[a-z]+(_[a-z]+)+\b`)
	filePattern   = regexp.MustCompile(`^[\w-]+\.(db|key|token|url|log|json|jsonl|csv|yaml|yml|md|mod|txt|go|js|py)$`)
	pathPattern   = regexp.MustCompile(`^[\w.-]+/[\w.*/…-]*$`)
)

// checkName reads whatever is not a command or a route. A field or a value need only be a word that the program spells somewhere.
func (c *checker) checkName(span string) {
	words := wordPattern.FindAllString(span, -1)
	c.checkVariables(span)
	c.checkTargets(span)
	switch {
	case pathPattern.MatchString(span):
		c.checkPath(span)
	case filePattern.MatchString(span):
		if !c.source.dotted[span] && !c.source.files[span] {
			c.fault("there is no file %s", span)
		}
	case len(words) > 1 && span == strings.Join(words, ".") && slices.Contains(c.ConfigKeys, words[0]):
		if !slices.Contains(c.ConfigKeys, span) {
			c.fault("there is no config key %s", span)
		}
	case goPattern.MatchString(span):
		if !c.source.identifiers[words[len(words)-1]] {
			c.fault("no Go code has the name %s", span)
		}
	case fieldsPattern.MatchString(span):
		c.checkWords(words)
	default:
		c.checkWords(snakePattern.FindAllString(span, -1))
	}
}

func (c *checker) checkWords(words []string) {
	for _, word := range words {
		// The program puts its own name before each metric's.
		ours := c.source.words[word] || c.source.words[strings.TrimPrefix(word, "countersign_")] || c.source.files[word]
		if !ours && !slices.Contains(c.Foreign, word) {
			c.fault("the program has no name %s", word)
		}
	}
}

// checkPath lets be a path that is not in the repository, such as one in the data folder.
func (c *checker) checkPath(span string) {
	name := path.Clean(strings.TrimSuffix(span, "…"))
	top, _, _ := strings.Cut(name, "/")
	if _, err := fs.Stat(c.Repository, top); err != nil && path.Ext(name) != ".go" {
		return
	}
	if found, _ := fs.Glob(c.Repository, name); len(found) == 0 {
		c.fault("there is no file %s", span)
	}
}

func (c *checker) checkVariables(text string) {
	for _, variable := range variablePattern.FindAllString(text, -1) {
		if !c.source.variables[variable] && !c.source.words[variable] {
			c.fault("there is no variable %s", variable)
		}
	}
}

func (c *checker) checkTargets(line string) {
	if match := makePattern.FindStringSubmatch(line); match != nil {
		for target := range strings.FieldsSeq(match[1]) {
			if !c.source.targets[target] {
				c.fault("there is no make target %s", target)
			}
		}
	}
}
