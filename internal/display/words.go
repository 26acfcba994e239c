package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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

// Listed joins words with commas.
func Listed[Word ~string](words []Word) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

// Action names an action in a few words.
func Action(action domain.Action) string {
	if write, is := action.MemoryWrite(); is && write.Text != "" {
		return fmt.Sprintf("%s memory “%s”", write.Kind, Gist(write.Text, titleLength))
	}
	mail, ok := action.Mail()
	if ok && len(mail.To) == 0 {
		return "an erased mail"
	}
	if !ok {
		return strings.TrimSuffix(string(action.Tool)+" · "+Arguments(action.Arguments), " · ")
	}
	return fmt.Sprintf("“%s” to %s", Gist(mail.Subject, titleLength), Gist(Listed(action.Recipients), gistLength))
}

// Arguments puts the shortest arguments first, since those tend to name what the long ones fill.
func Arguments(arguments json.RawMessage) string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &values) // Erased arguments have no gist.
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text := string(values[name])
		_ = json.Unmarshal(values[name], &text) // What is not text stays JSON.
		parts = append(parts, name+": "+Gist(text, titleLength))
	}
	slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(len(a)/shortArgument, len(b)/shortArgument) })
	return Gist(Listed(parts), 2*titleLength)
}

// Call says in a few words what a call is doing.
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
