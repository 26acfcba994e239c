package domain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Rewording is one thing that the owner changed in a draft.
type Rewording struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// MemorySuggestion is what can be learnt from an edit. Nothing is kept until its request is sent.
type MemorySuggestion struct {
	Changes []Rewording   `json:"changes" nullable:"false"`
	Request MemoryRequest `json:"request" doc:"Its text is empty if no wording changed."`
}

// CanSuggestMemory reports whether the proposal is an edit from which a preference could be learnt.
func (p Proposal) CanSuggestMemory() bool { return p.Replaces != "" && p.Tool != ToolMemoryWrite }

// addressLike is generous. The addresses and links in an entry count as the owner's, so none is suggested, least of all one that was struck out.
var addressLike = regexp.MustCompile(`@|://|mailto:|[\pL\pN]\.[\pL\pN]`)

const maxSuggestedRewordings, maxSuggestedLength = 3, 70

// SuggestMemory compares an edit with the proposal that it replaced.
func (p Proposal) SuggestMemory(old Proposal) MemorySuggestion {
	changes := rewordings(old.Action, p.Action)
	var lessons []string
	for _, change := range changes {
		if lesson := change.lesson(); lesson != "" && len(lessons) < maxSuggestedRewordings {
			lessons = append(lessons, lesson)
		}
	}
	write := MemoryWrite{Kind: MemoryUser, Text: strings.Join(lessons, " "), Reason: "Learnt from the owner's edit of a draft."}
	return MemorySuggestion{changes, MemoryRequest{MemoryWrite: write, EditID: p.ID}}
}

func (r Rewording) lesson() string {
	quote := func(text string) string { return Excerpt(strings.Join(strings.Fields(text), " "), maxSuggestedLength) }
	switch before, after := quote(r.Before), quote(r.After); {
	case addressLike.MatchString(r.Before + " " + r.After), before == after:
		return ""
	case before == "":
		return fmt.Sprintf("Include “%s”.", after)
	case after == "":
		return fmt.Sprintf("Leave out “%s”.", before)
	default:
		return fmt.Sprintf("Write “%s” rather than “%s”.", after, before)
	}
}

func rewordings(old, edited Action) []Rewording {
	var fields []string
	texts := map[string][2]string{}
	for side, action := range []Action{old, edited} {
		_ = EachString(action.Arguments, func(field, text string) error { // They were read when the call was made.
			pair, seen := texts[field]
			if !seen {
				fields = append(fields, field)
			}
			pair[side] = text
			texts[field] = pair
			return nil
		})
	}
	changes := []Rewording{}
	for _, field := range fields {
		changes = append(changes, changedLines(strings.TrimPrefix(field, "arguments."), texts[field][0], texts[field][1])...)
	}
	return changes
}

// changedLines pairs what lies between the lines that both texts have.
func changedLines(field, before, after string) (changes []Rewording) {
	lines := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	note := func(gone, added []string) {
		if len(gone)+len(added) > 0 {
			changes = append(changes, Rewording{field, strings.Join(gone, "\n"), strings.Join(added, "\n")})
		}
	}
	old, edited := lines(before), lines(after)
	places := map[string]int{}
	for i, line := range slices.Backward(edited) {
		places[line] = i
	}
	from, to := 0, 0
	for i, line := range old {
		at, kept := places[line]
		if to < len(edited) && edited[to] == line {
			at = to
		}
		if kept && at >= to {
			note(old[from:i], edited[to:at])
			from, to = i+1, at+1
		}
	}
	note(old[from:], edited[to:])
	return changes
}
