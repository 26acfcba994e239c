package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/countersign/countersign/domain"
)

const (
	titleLength   = 80
	gistLength    = 200
	shortArgument = 40
)

// Span rounds a length of time to the one unit that matters.
func Span(span time.Duration) string {
	switch {
	case span < 2*time.Minute:
		return Counted(int(span.Seconds()), "second")
	case span < 2*time.Hour:
		return Counted(int(span.Minutes()), "minute")
	case span.Round(time.Hour) < 2*domain.Day:
		return Counted(int(span.Round(time.Hour).Hours()), "hour")
	default:
		return Counted(int(span.Round(domain.Day)/domain.Day), "day")
	}
}

// TimeLeft says how long it is until a moment.
func TimeLeft(until time.Time) string {
	if left := time.Until(until); left > 0 {
		return Span(left) + " left"
	}
	return "no time left"
}

// Counted gives a number with its noun, in the plural if need be.
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Gist cuts text to one short line.
func Gist(text string, limit int) string {
	return domain.Excerpt(strings.Join(strings.Fields(text), " "), limit)
}

// Capital gives text a capital first letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Listed joins words with commas.
func Listed[Word ~string](words []Word) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

// Call says in a few words what a call is doing. A call has no view until it becomes a proposal,
// so the commonest tools have a phrase here, and any other is told by its name.
func Call(call domain.CallRequest) string {
	var arguments struct{ Query, ID, Name, Subject, Question, URL, Instructions, Attachment string }
	_ = json.Unmarshal(call.Arguments, &arguments) // The call's own failure reports bad arguments.
	if string(call.Arguments) == "{}" && call.Tool != domain.ToolMailSearch {
		return "Calling " + Gist(string(call.Tool), gistLength) // They may have been erased.
	}
	switch call.Tool {
	case domain.ToolMailSearch:
		return "Searching mail: " + cmp.Or(Gist(arguments.Query, gistLength), "the inbox")
	case domain.ToolMailRead:
		if arguments.Attachment != "" {
			return "Reading " + Gist(arguments.Attachment, gistLength) + ", attached to message " + Gist(arguments.ID, gistLength)
		}
		return "Reading message " + Gist(arguments.ID, gistLength)
	case domain.ToolDocumentRead:
		return "Reading " + Gist(arguments.Name, gistLength)
	case domain.ToolMailSend:
		return "Checking a draft: " + Gist(arguments.Subject, gistLength)
	case domain.ToolAskOwner:
		return "Asking you: " + Gist(arguments.Question, titleLength)
	case domain.ToolWebFetch:
		return "Fetching " + Gist(arguments.URL, gistLength)
	case domain.ToolDelegate:
		return "Delegating: " + Gist(arguments.Instructions, titleLength)
	case domain.ToolRunScript:
		return "Running a script"
	default:
		return "Calling " + Gist(string(call.Tool), gistLength)
	}
}
