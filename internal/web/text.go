package web

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"

	"github.com/countersign/countersign/internal/display"
)

// piece is a stretch of someone else's text, ready to be shown.
type piece struct {
	text string
	// hidden is set if the text names characters that would not be seen.
	hidden bool
	doubt  string
}

// pieces names hidden characters by their codes and, given what is familiar, picks out look-alikes.
func pieces(text string, familiar *display.Familiar) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		var plain, codes strings.Builder
		flush := func() bool {
			defer plain.Reset()
			defer codes.Reset()
			return yieldPlain(plain.String(), familiar, yield) && (codes.Len() == 0 || yield(piece{text: codes.String()[1:], hidden: true}))
		}
		for run, hidden := range display.Pieces(strings.ReplaceAll(text, "\r\n", "\n")) {
			if hidden && run != "\n" && run != "\t" {
				r, _ := utf8.DecodeRuneInString(run)
				fmt.Fprintf(&codes, " %U", r)
				continue
			}
			if codes.Len() > 0 && !flush() {
				return
			}
			plain.WriteString(run)
		}
		flush()
	}
}

func yieldPlain(text string, familiar *display.Familiar, yield func(piece) bool) bool {
	if familiar == nil {
		return yield(piece{text: text})
	}
	for part, doubt := range familiar.Doubts(text) {
		if !yield(piece{text: part, doubt: doubt}) {
			return false
		}
	}
	return true
}

// spelled is for places that take no markup, such as a title.
func spelled(text string) string {
	var shown strings.Builder
	for piece := range pieces(text, nil) {
		if piece.hidden {
			piece.text = "‹" + piece.text + "›"
		}
		shown.WriteString(piece.text)
	}
	return shown.String()
}

// shown writes someone else's text. It is Go and not a template, since those add white space between pieces.
func shown(text string) templ.Component { return scrutinised(text, nil) }

// scrutinised is shown, with look-alikes marked too.
func scrutinised(text string, familiar *display.Familiar) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) (err error) {
		for piece := range pieces(text, familiar) {
			escaped := templ.EscapeString(piece.text)
			if piece.hidden {
				escaped = `<span class="unseen" title="Hidden characters">` + escaped + "</span>"
			} else if piece.doubt != "" {
				escaped = `<mark title="` + templ.EscapeString(piece.doubt) + `">` + escaped + "</mark>"
			}
			if _, err := io.WriteString(w, escaped); err != nil {
				return err
			}
		}
		return nil
	})
}
