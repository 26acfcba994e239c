package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const (
	// gutter marks each line of someone else's text, so that none can pass for a header or a prompt.
	gutter     = "│ "
	labelWidth = 12
	minWrap    = 10
)

// screen is the only way to a person's terminal. It escapes the control characters in all that it is given.
// On a terminal it wraps long lines itself, or padding could push chosen text to the left edge.
type screen struct {
	out io.Writer
	// columns is the width to wrap at, or zero for no wrapping.
	columns func() int
}

func newScreen(out io.Writer) screen {
	return screen{out: out, columns: func() (columns int) {
		if file, ok := out.(*os.File); ok {
			columns, _, _ = term.GetSize(int(file.Fd())) // What is no terminal has no width.
		}
		return columns
	}}
}

// say writes one sentence.
func (s screen) say(format string, args ...any) { s.wrap("", "  ", fmt.Sprintf(format, args...)) }

// verbatim writes a line that must survive being copied, such as a command or an address.
func (s screen) verbatim(line string) { s.write(display.Escaped(line) + "\n") }

func (s screen) blank() { s.write("\n") }

func (s screen) prompt(text string) { s.write(display.Escaped(text) + " ") }

// field writes a labelled value, unless it is empty. A tool's view can give any label, so a long one gets a line of its own.
func (s screen) field(label, value string) {
	if label = display.Escaped(label); value != "" && runewidth.StringWidth(label) >= labelWidth {
		s.wrap("  ", "  ", label)
		label = ""
	}
	s.wideField(labelWidth, label, value)
}

func (s screen) wideField(width int, label, value string) {
	lead, indent := fmt.Sprintf("  %-*s", width, label), strings.Repeat(" ", 2+width)
	switch {
	case strings.Contains(value, "\n"):
		s.quote(lead, indent, value)
	case value != "":
		s.wrap(lead, indent, value)
	}
}

// block writes text of any number of lines.
func (s screen) block(text string) { s.quote("  ", "  ", text) }

func (s screen) quote(lead, indent, text string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		s.wrap(lead+gutter, indent+gutter, strings.ReplaceAll(line, "\t", "    "))
		lead = indent
	}
}

// wrap writes one line after lead, and what does not fit after indent.
func (s screen) wrap(lead, indent, line string) {
	width := math.MaxInt
	if columns := s.columns(); columns > 0 {
		width = max(columns-runewidth.StringWidth(indent), minWrap)
	}
	for rest := display.Escaped(line); ; lead = indent {
		part := fit(rest, width)
		s.write(lead + part + "\n")
		if rest = rest[len(part):]; rest == "" {
			return
		}
	}
}

// fit returns as much of a line as fits in width, up to the end of a word if it can.
func fit(line string, width int) string {
	used, wordEnd := 0, 0
	for i, r := range line {
		cells := runewidth.RuneWidth(r)
		if r == '\ufe0f' {
			cells = 1 // It can widen the character before it.
		}
		if used += cells; used > width {
			if wordEnd > 0 {
				return line[:wordEnd]
			}
			return line[:i]
		}
		if r == ' ' {
			wordEnd = i + 1
		}
	}
	return line
}

func (s screen) table(rows [][]string) {
	columns := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = display.Escaped(cell)
		}
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\n")
	}
	_ = columns.Flush()
}

// failure writes the error with which the program ends.
func (s screen) failure(err error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	s.verbatim("countersign: " + first)
	if rest != "" {
		s.block(strings.TrimSpace(rest))
	}
}

func (s screen) write(text string) { _, _ = io.WriteString(s.out, text) }

func timeText(at time.Time) string { return timeTextIn(at, time.Local) }

func actorText(actor domain.Actor) string {
	words := fmt.Sprintf("%s with token %q", actor.Name, actor.TokenName)
	if actor.Issuer != "" {
		words += " from " + string(actor.Issuer)
	}
	return words
}

// decisionText tells who decided what, and when.
func decisionText(decision domain.Decision, grant domain.GrantID) string {
	if decision.By.Kind == domain.ActorGrant {
		return fmt.Sprintf("%s by grant %s at %s; %s gave the grant", decision.Outcome, cmp.Or(string(grant), "(since withdrawn)"), timeText(decision.At), actorText(decision.By))
	}
	return fmt.Sprintf("%s by %s (%s) at %s", decision.Outcome, actorText(decision.By), decision.By.TokenID, timeText(decision.At))
}

func statusText(run domain.Run) string {
	if run.Reason == "" {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, strings.ReplaceAll(string(run.Reason), "_", " "))
}

// ifSet formats a value, unless it is zero.
func ifSet[Value comparable](format string, value Value) string {
	var zero Value
	if value == zero {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// joined lists the parts that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func documentText(document domain.Document) string {
	return fmt.Sprintf("%s (%s, %s)", document.Name, document.MediaType, display.Counted(document.Size, "byte"))
}

func timeTextIn(at time.Time, zone *time.Location) string {
	return at.In(zone).Format("2006-01-02 15:04:05 MST")
}

func periodText(span domain.Period, zone *time.Location) string {
	from, to := "the start", "the end"
	if !span.From.IsZero() {
		from = timeTextIn(span.From, zone)
	}
	if !span.Before.IsZero() {
		to = timeTextIn(span.Before.Add(-time.Microsecond), zone)
	}
	return "from " + from + " to " + to
}
