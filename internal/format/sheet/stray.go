package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	total      = regexp.MustCompile(`(?i)^((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|合計|合计)\s*(:.*|\(.*\))?$`)
	mailHeader = regexp.MustCompile(`(?i)^(e-?)?mail( address)?$`)
	// figure is a number, an amount or a date in digits.
	figure    = regexp.MustCompile(`^\PL*\pN\PL*$`)
	bracketed = regexp.MustCompile(`^(\(.*\)|\[.*\])$`)
)

// checkStrays refuses a row that is part of the sheet's layout, and in a merge would become a mail.
// None is dropped, since that would lose a real row that only looks like one. The rows are all equally wide.
func checkStrays(columns []string, rows []record) error {
	for i, row := range rows {
		if slices.ContainsFunc(row.cells, hasAddress) {
			continue
		}
		var kind, fix string
		switch above, below := rows[:i], rows[i+1:]; {
		case total.MatchString(cmp.Or(row.cells...)) && (len(below) == 0 || row.filled() < len(columns)):
			kind, fix = "a total", "remove it"
		case len(columns) > 1 && slices.Equal(row.cells, columns):
			kind, fix = "the header again", "remove it"
		case i < maxTitles && isHeader(row, above, below):
			kind, fix = "the header", "remove the lines above it, or this one if it is not the header"
		case i == 0 && isUnits(row, below):
			kind, fix = "a row of units", "remove it, or put the units in the header"
		case len(below) == 0 && isFooter(row, above):
			kind, fix = "a footer or a total", "remove it, or fill another of its cells if it is data"
		default:
			continue
		}
		return fmt.Errorf("line %d looks like %s (%s), which would be counted as one more row; %s", row.line, kind, quote(cmp.Or(row.cells...)), fix)
	}
	return nil
}

func hasAddress(cell string) bool { return strings.Contains(cell, "@") }

// isHeader finds the cell over the first address, where titles are as wide as the table and one was taken for its header.
func isHeader(row record, above, below []record) bool {
	for i, cell := range row.cells {
		first := len(below) > 0 && hasAddress(below[0].cells[i]) && !slices.ContainsFunc(above, func(r record) bool { return hasAddress(r.cells[i]) })
		if first && (len(row.cells) == 1 || mailHeader.MatchString(cell)) {
			return true
		}
	}
	return false
}

// isUnits holds if each of a row's cells is empty, or has no digit and is in brackets or over a column of figures.
func isUnits(row record, below []record) bool {
	for i, cell := range row.cells {
		overFigures := len(below) > 0 && figure.MatchString(below[0].cells[i]) &&
			!slices.ContainsFunc(below, func(r record) bool { return r.cells[i] != "" && !figure.MatchString(r.cells[i]) })
		if cell != "" && (hasDigit(cell) || !overFigures && !bracketed.MatchString(cell)) {
			return false
		}
	}
	return len(row.cells) > 1
}

// isFooter holds for a lone cell that is neither a name nor a row's number, if only the last rows are so bare.
func isFooter(row record, above []record) bool {
	bare := func(r record) bool { return r.filled() == 1 }
	for len(above) > 0 && bare(above[len(above)-1]) {
		above = above[:len(above)-1]
	}
	if len(row.cells) < 3 || !bare(row) || len(above) == 0 || slices.ContainsFunc(above, bare) {
		return false
	}
	cell := cmp.Or(row.cells...)
	return !figure.MatchString(row.cells[0]) && (hasDigit(cell) || len(strings.Fields(cell)) > 3)
}

func hasDigit(cell string) bool { return strings.ContainsFunc(cell, unicode.IsDigit) }
