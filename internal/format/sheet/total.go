package sheet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// maxTotalNotes is how many totals are quoted. One more note counts the rest.
const maxTotalNotes = 10

var (
	totalLabel = regexp.MustCompile(`(?i)\b((sub-?)?tota(l|ls|al|le|les|ux)|sum|summa|suma|soma|somme|\pL*summe|(ins)?gesamt\pL*|razem)\b|итого|всего|合計|合计|小計|小计|합계`)
	// figure is an amount with any currency before or after it.
	figure = regexp.MustCompile(`^(\D{0,5}?)(\d(?:[\d.,'’\pZ]*\d)?)(\D{0,5})$`)
)

// setTotalsApart takes the totals out of the rows, where a sum would count everything twice, and quotes them in notes.
// It takes only those that are certain: the row has no mail address, and either its line is among computed or the arithmetic shows it.
func (t *Table) setTotalsApart(computed map[int]bool) {
	var all, group sums
	var notes []string
	kept := 0
	for i, cells := range t.Rows {
		mayBe := computed[t.Lines[i]] || kept > 0 && (labelsTotal(cells) || kept > 1 && lacksName(cells, t.Rows[kept-1]))
		if !mayBe || slices.ContainsFunc(cells, anyAddress.MatchString) || !computed[t.Lines[i]] && !all.areIn(cells) && !group.areIn(cells) {
			all.add(cells)
			group.add(cells)
			t.Rows[kept], t.Lines[kept] = cells, t.Lines[i]
			kept++
			continue
		}
		group = nil
		if t.TotalLines = append(t.TotalLines, t.Lines[i]); len(t.TotalLines) <= maxTotalNotes {
			filled := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
			notes = append(notes, fmt.Sprintf("Line %d adds up the rows above it, and is no row: %q.", t.Lines[i], domain.Excerpt(strings.Join(filled, " | "), 200)))
		}
	}
	if totals := len(t.TotalLines); totals > maxTotalNotes {
		notes = append(notes, fmt.Sprintf("So do %d more lines. Read the file as text for those.", totals-maxTotalNotes))
	}
	t.Rows, t.Lines, t.Notes = t.Rows[:kept], t.Lines[:kept], append(notes, t.Notes...)
}

// labelsTotal looks only at the first filled cell, since a remark further on can use the word too.
func labelsTotal(cells []string) bool {
	first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
	return first >= 0 && len(cells[first]) < 60 && totalLabel.MatchString(cells[first])
}

// lacksName reports whether a row has only figures, and leaves empty the first cell, in which the row above has a name.
func lacksName(cells, above []string) bool {
	return cells[0] == "" && above[0] != "" && !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && !figure.MatchString(cell) })
}

// sums has the sum of each column so far. Cells are parsed only once a row may be a total, since most sheets have none.
type sums []*columnSum

// columnSum is a column's sum if a point marks the decimals, and if a comma does.
type columnSum struct {
	waiting []string
	by      [2]float64
}

var decimalMarks = [2]rune{'.', ','}

func (s *sums) add(cells []string) {
	for len(*s) < len(cells) {
		*s = append(*s, &columnSum{})
	}
	for i, cell := range cells {
		if cell != "" {
			(*s)[i].waiting = append((*s)[i].waiting, cell)
		}
	}
}

// areIn reports whether any of a row's figures is the sum of its column, and is not zero.
func (s sums) areIn(cells []string) bool {
	for i, column := range s {
		for way, mark := range decimalMarks {
			for _, cell := range column.waiting {
				column.by[way] += amountOf(cell, mark)
			}
		}
		column.waiting = nil
		for way, mark := range decimalMarks {
			const halfCent = 0.005
			if total := amountOf(cells[i], mark); total != 0 && math.Abs(total-column.by[way]) < halfCent {
				return true
			}
		}
	}
	return false
}

// amountOf is zero for a cell that is no figure. A minus or a bracket makes it negative.
func amountOf(cell string, decimalMark rune) float64 {
	parts := figure.FindStringSubmatch(cell)
	if parts == nil {
		return 0
	}
	amount, _ := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case r < '0' || r > '9':
			return -1
		default:
			return r
		}
	}, parts[2]), 64) // With two decimal marks it is no figure.
	if strings.ContainsAny(parts[1], "-−(") || parts[3] == "-" {
		return -amount
	}
	return amount
}
