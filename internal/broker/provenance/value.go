package provenance

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	addressShape = regexp.MustCompile(`[\pL\pN_][\pL\pN._%+'=&#$!~^-]*@[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
	// The last choice matches a plain address only so that its domain is not taken for a link.
	linkShape = regexp.MustCompile(`(?i)((?:[a-z][a-z0-9+]*://|mailto:|www\.|[\pL\pN._+-]+@[\pL\pN.-]+://).+` +
		`|(?:[\pL\pN._+-]+@)?(?:(?:[\pL\pN-]+\.)+(?:\pL{2,}|xn--[a-z0-9-]+)|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:/.*|[?#].*[\pL\pN].*))` +
		`|[\pL\pN._+-]+@[\pL\pN.-]+`)
)

// words cuts text wherever a mail reader would end a link, and between the halves of a Markdown one.
func words(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(text, "](", "] ("), func(r rune) bool {
		return unicode.IsSpace(r) || r == '<' || r == '>' || r == '"'
	})
}

// addressesIn returns the whole addresses that text spells plainly, in lower case.
// One inside a web link is a part of that link.
func addressesIn(text string) (addresses []string) {
	for _, word := range words(text) {
		if before, _, found := strings.Cut(word, "@"); found && !strings.Contains(before, "://") {
			addresses = append(addresses, addressShape.FindAllString(strings.ToLower(word), -1)...)
		}
	}
	return addresses
}

// linksIn returns each link once, as it is first spelt.
func linksIn(text string) (links []string) {
	seen := map[string]bool{}
	for _, word := range words(text) {
		if !strings.ContainsAny(word, ".:") {
			continue
		}
		for _, match := range linkShape.FindAllStringSubmatch(word, -1) {
			if link := trimLink(match[1]); strings.ContainsAny(link, ".:") && !seen[linkKey(link)] {
				links, seen[linkKey(link)] = append(links, link), true
			}
		}
	}
	return links
}

// trimLink drops the sentence's punctuation, but not a bracket that the link itself opened.
func trimLink(link string) string {
	trimmed := strings.TrimRight(link, ".,;:!?'*`)]}”’»。")
	if strings.HasPrefix(link[len(trimmed):], ")") && strings.Count(trimmed, "(") > strings.Count(trimmed, ")") {
		return trimmed + ")"
	}
	return trimmed
}

// splitLink cuts a link into its scheme, which may be empty, its host and the rest.
func splitLink(link string) (scheme, host, rest string) {
	if before, after, found := strings.Cut(link, "://"); found && !strings.ContainsAny(before, "./?#") {
		scheme, link = before, after
	}
	if end := strings.IndexAny(link, "/?#"); end >= 0 {
		return scheme, link[:end], link[end:]
	}
	return scheme, link, ""
}

// linkKey is the same for two links only if they lead to the same place with the same data.
func linkKey(link string) string {
	scheme, host, rest := splitLink(link)
	if scheme == "" {
		scheme = "https"
	}
	if rest == "/" {
		rest = ""
	}
	return strings.ToLower(scheme+"://"+host) + rest
}
