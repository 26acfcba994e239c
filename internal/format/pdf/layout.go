package pdf

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// piece is a line of text, or as much of one as lies in one table cell.
type piece struct {
	box
	text   string
	turned bool
	// flowing is set on running text, which must not be mixed with what stands beside it.
	flowing bool
}

// stack is pieces that were drawn one beneath the other, as a paragraph or the text of one cell is.
type stack []piece

// row is the pieces that make one line of the result, from left to right.
type row []piece

// layOut returns a page's lines. They keep the order in which the file draws them, which is nearly always the order of
// reading, except that all the cells of a table's row come on one line. It is given the columns of the widest table
// on the page before, and returns those of its own.
func layOut(pieces []piece, borders shapes, before []box) (lines []string, widest []box) {
	stacks := stacksOf(pieces, borders)
	markFlowing(stacks)
	for rows := rowsOf(cellsOf(stacks)); len(rows) > 0; {
		length := tableLength(rows)
		table, columns := writeTable(rows[:length], borders, before)
		if lines = append(lines, table...); len(columns) > len(widest) {
			widest = columns
		}
		rows = rows[length:]
	}
	return lines, widest
}

func bounds[Pieces ~[]piece](pieces Pieces) box {
	all := pieces[0].box
	for _, p := range pieces {
		all = all.union(p.box)
	}
	return all
}

func stacksOf(pieces []piece, borders shapes) (stacks []stack) {
	for i, p := range pieces {
		if i > 0 && p.wrapsFrom(pieces[i-1]) && !borders.dividesRows(pieces[i-1].box, p.box) {
			stacks[len(stacks)-1] = append(stacks[len(stacks)-1], p)
			continue
		}
		if i > 0 {
			// The line above a table can look like the start of its first cell.
			last := stacks[len(stacks)-1]
			if start := last.cellBeside(p); start > 0 {
				stacks = append(stacks[:len(stacks)-1], last[:start], last[start:])
			}
		}
		stacks = append(stacks, stack{p})
	}
	return stacks
}

// wrapsFrom says whether p is in the same font as the piece above it, close to it, and lined up with it.
func (p piece) wrapsFrom(above piece) bool {
	size, drop := p.height(), above.top-p.top
	return p.linesUp(above) && !p.turned && !above.turned && math.Abs(size-above.height()) < 0.3*size && 0.7*size < drop && drop < 1.65*size
}

// linesUp says whether two pieces start, end or are centred at the same place.
func (p piece) linesUp(o piece) bool {
	return min(math.Abs(p.left-o.left), math.Abs(p.right-o.right), math.Abs(p.x()-o.x())) < 3
}

// cellBeside returns where in the stack the cell starts that has next to its right, or 0 if there is no such cell.
func (s stack) cellBeside(next piece) int {
	last := s[len(s)-1]
	if next.left < last.right || next.gapY(bounds(s)) > 0 {
		return 0
	}
	if next.top < last.top+0.25*last.height() {
		return len(s) - 1
	}
	start := len(s) - 1
	for start > 0 && s[start-1].right <= next.left {
		start--
	}
	return start
}

// markFlowing marks the paragraphs, and on a page that has them side by side, everything.
// A sentence of two lines counts only towards the latter, since alone it is as likely to be a table's cell.
func markFlowing(stacks []stack) {
	const leastLines, leastWidth, remembered = 3, 14, 100
	var paragraphs []box
	inColumns := false
	isWide := func(p piece) bool { return p.width() > leastWidth*p.height() }
	isParagraph := func(s stack) bool { return len(s) >= leastLines && isWide(s[1]) }
	for _, s := range stacks {
		if isParagraph(s) || len(s) > 1 && isWide(s[0]) && (s[1].startsLower() || strings.HasSuffix(s[len(s)-1].text, ".")) {
			b := bounds(s)
			inColumns = inColumns || slices.ContainsFunc(paragraphs[max(0, len(paragraphs)-remembered):], func(o box) bool { return b.gapY(o) < 0 && b.gapX(o) > 0 })
			paragraphs = append(paragraphs, b)
		}
	}
	for _, s := range stacks {
		for i := range s {
			s[i].flowing = inColumns || isParagraph(s)
		}
	}
}

// cellsOf makes one piece of each stack that is a cell's wrapped text, and leaves the lines of the others apart.
func cellsOf(stacks []stack) (cells []piece) {
	for len(stacks) > 0 {
		length, band := 1, bounds(stacks[0])
		for ; length < len(stacks); length++ {
			next := bounds(stacks[length])
			if next.left < band.right || next.gapY(band) > 0 {
				break
			}
			band = band.union(next)
		}
		wrapped := areWrapped(stacks[:length])
		for _, s := range stacks[:length] {
			if wrapped {
				s = stack{{box: box{bounds(s).left, band.bottom, bounds(s).right, band.top}, text: s.joined(), flowing: s[0].flowing}}
			}
			cells = append(cells, s...)
		}
		stacks = stacks[length:]
	}
	return cells
}

// areWrapped tells the cells of one row from lists that stand side by side, such as labels and their amounts.
func areWrapped(beside []stack) bool {
	const mostLines = 20
	uneven, midSentence := false, false
	for _, s := range beside {
		if len(s) > mostLines || s[0].turned {
			return false
		}
		uneven = uneven || len(s) != len(beside[0])
		for i := 1; i < len(s); i++ {
			if !hasLetter(s[i-1].text) && !hasLetter(s[i].text) {
				return false
			}
			midSentence = midSentence || s[i].startsLower() && strings.Contains(s[i-1].text, " ")
		}
	}
	return len(beside) > 1 && (uneven || midSentence)
}

func (p piece) startsLower() bool {
	first, _ := utf8.DecodeRuneInString(p.text)
	return unicode.IsLower(first)
}

// joined keeps the lines of an address apart, and figures on two lines from reading as one.
func (s stack) joined() string {
	isAddress := len(s) > 2 && !slices.ContainsFunc(s, func(p piece) bool { return p.startsLower() && !strings.ContainsAny(p.text, "@/") })
	text := s[0].text
	for _, p := range s[1:] {
		last := rune(text[len(text)-1])
		if isAddress && !strings.ContainsRune(",;:-", last) || unicode.IsDigit(last) && unicode.IsDigit(rune(p.text[0])) {
			text += ";"
		}
		text += " " + p.text
	}
	return text
}

// rowsOf puts each cell on the row at its height. That may be an earlier row, since some programs draw a table by
// columns, or all of a form's labels before its values.
func rowsOf(cells []piece) (rows []row) {
	const remembered, mostCells = 300, 100
	last := -1
	for _, cell := range cells {
		fits := func(i int) bool {
			if i < 0 || !rows[i][0].level(cell.box) || cell.turned || len(rows[i]) == mostCells {
				return false
			}
			return !slices.ContainsFunc(rows[i], func(o piece) bool {
				return o.turned || o.gapX(cell.box) < 0 && !strings.Contains(o.text, "___") || i != last && (o.flowing || cell.flowing)
			})
		}
		found := last
		for i := len(rows) - 1; !fits(found); i-- {
			if found = i; i < max(0, len(rows)-remembered) {
				found, rows = len(rows), append(rows, nil)
				break
			}
		}
		at, _ := slices.BinarySearchFunc(rows[found], cell, func(a, b piece) int { return cmp.Compare(a.left, b.left) })
		rows[found], last = slices.Insert(rows[found], at, cell), found
	}
	return rows
}
