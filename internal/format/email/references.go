package email

import (
	"regexp"
	"slices"
	"strings"
)

// maxReferences bounds a reply's References, whose length the parent's sender chose.
const maxReferences = 20

// messageIDPattern allows printable ASCII only, and no more than fits on a line.
var messageIDPattern = regexp.MustCompile(`<[!-;=?-~]{1,900}>`)

// messageIDs returns the well-formed ids in some header values, once each.
// The rest is dropped, not refused: a stranger wrote it, and must not be able to block a reply.
func messageIDs(values ...string) []string {
	var ids []string
	seen := map[string]bool{}
	for _, value := range values {
		if !strings.ContainsAny(value, "<>") {
			value = "<" + value + ">"
		}
		for _, id := range messageIDPattern.FindAllString(value, -1) {
			if !seen[id] {
				seen[id] = true
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// replyReferences keeps the thread's root and the latest ancestors, ending with the parent.
func replyReferences(ancestors, parent []string) []string {
	ids := slices.DeleteFunc(messageIDs(ancestors...), func(id string) bool { return slices.Contains(parent, id) })
	ids = append(ids, parent...)
	if extra := len(ids) - maxReferences; extra > 0 {
		ids = slices.Delete(ids, 1, 1+extra)
	}
	return ids
}

// messageIDHost is the sender's domain, unless a Message-ID cannot hold it.
func messageIDHost(sender string) string {
	host := sender[strings.LastIndex(sender, "@")+1:]
	if !isPlain(host) {
		return "countersign.invalid"
	}
	return host
}
