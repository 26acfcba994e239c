package compat

import "strings"

// ReplyBreaks compares objects of API replies. Today's may have more fields, and must otherwise be the same.
func ReplyBreaks(frozen, today []byte) ([]string, error) {
	return compare(frozen, today, func(c *comparison) { c.value("", map[string]any(c.frozen), map[string]any(c.today)) })
}

func (c *comparison) value(place string, was, is any) {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for _, key := range object(was).keys() {
			if member, kept := is[key]; kept {
				c.value(strings.TrimSpace(place+" "+key), was[key], member)
			} else {
				c.broke(strings.TrimSpace(place+" "+key), "is gone")
			}
		}
	case []any:
		is, isList := is.([]any)
		if !isList || len(is) != len(was) {
			c.broke(place, "had %d items, and has %d", len(was), len(is))
			return
		}
		for i := range was {
			c.value(place+"[]", was[i], is[i])
		}
	default:
		// A pending proposal's warnings are worded anew at each read.
		if was != is && !strings.HasSuffix(place, "warnings[] message") {
			c.broke(place, "was %v, and is %v", was, is)
		}
	}
}
