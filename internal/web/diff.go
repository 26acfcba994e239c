package web

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// change is one field that differs between two versions.
type change struct {
	name  string
	edits []diffmatchpatch.Diff
}

// field is a named text of one version.
type field struct{ name, text string }

// changes compares two versions that have the same fields.
func changes(before, after []field) (changed []change) {
	for i, now := range after {
		if was := before[i].text; was != now.text {
			changed = append(changed, change{now.name, wordDiff(was, now.text)})
		}
	}
	return changed
}

// actionChanges compares two actions of one tool, argument by argument.
func actionChanges(before, after domain.Action) (changed []change) {
	var arguments []string
	names, texts := map[string]string{}, [2]map[string]string{{}, {}}
	for side, action := range []domain.Action{before, after} {
		for _, each := range display.Fields(action) {
			if _, seen := names[each.Argument]; !seen {
				arguments = append(arguments, each.Argument)
			}
			names[each.Argument], texts[side][each.Argument] = visible(each.Name()), comparedText(each)
		}
	}
	for _, argument := range arguments {
		if was, now := texts[0][argument], texts[1][argument]; was != now {
			changed = append(changed, change{names[argument], wordDiff(was, now)})
		}
	}
	return changed
}

// comparedText leaves the quotes on a plain value's text if it would otherwise read as a number, or as nothing.
func comparedText(each display.Field) string {
	text := each.Editable()
	if each.Kind == domain.FieldValue && !each.IsJSON() && (text == "" || json.Valid([]byte(text)) && !strings.Contains(text, "\n")) {
		return string(each.Value)
	}
	return text
}

func itemFields(item domain.WorkItem) []field {
	var documents []string
	for _, document := range item.Documents {
		line := fmt.Sprintf("%s (%.8s)", document.Name, document.SHA256)
		if document.Own {
			line += ", your own writing"
		}
		documents = append(documents, line)
	}
	return []field{{"Title", item.Title}, {"Instructions", item.Instructions}, {"Documents", strings.Join(documents, "\n")},
		{"Acceptance", acceptanceWords(item.Acceptance)}}
}

var word = regexp.MustCompile(`[\pL\pM\pN]+|(?s).`)

// firstCode is the first rune that wordDiff gives to a word. It is past the surrogates, and leaves room for more words than
// two texts at the size limit can hold.
const firstCode = 0x10000

// wordDiff compares word by word, by giving each word a rune of its own. Past its time limit the result is coarser, never wrong.
func wordDiff(before, after string) []diffmatchpatch.Diff {
	codes, words := map[string]rune{}, map[rune]string{}
	next := rune(firstCode)
	encode := func(text string) (encoded []rune) {
		for _, each := range word.FindAllString(text, -1) {
			if codes[each] == 0 {
				codes[each], words[next] = next, each
				next++
			}
			encoded = append(encoded, codes[each])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 200 * time.Millisecond
	edits := differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(before), encode(after), false))
	for i, edit := range edits {
		var text strings.Builder
		for _, code := range edit.Text {
			text.WriteString(words[code])
		}
		edits[i].Text = text.String()
	}
	return edits
}

var editTags = map[diffmatchpatch.Operation]string{diffmatchpatch.DiffInsert: "ins", diffmatchpatch.DiffDelete: "del", diffmatchpatch.DiffEqual: "span"}

func diffText(edits []diffmatchpatch.Diff) templ.Component {
	var parts []templ.Component
	for _, edit := range edits {
		parts = append(parts, templ.Raw("<"+editTags[edit.Type]+">"), visibleText(edit.Text), templ.Raw("</"+editTags[edit.Type]+">"))
	}
	return templ.Join(parts...)
}
