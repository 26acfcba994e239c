package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

var (
	dash    = regexp.MustCompile(`\s*[-–]\s*`)
	between = regexp.MustCompile(`[\s,]+`)
)

// selection reads "all", "none", "1-5, 8" or "all except 3", and says of each row whether it is meant.
// A row with a warning is meant only by its own number.
func selection(typed string, rows []domain.Proposal) ([]bool, error) {
	chosen, choosing := make([]bool, len(rows)), true
	words := between.Split(dash.ReplaceAllString(strings.ToLower(strings.Trim(typed, " ,")), "-"), -1)
	if len(words) == 1 && words[0] == "none" {
		return chosen, nil
	}
	for i, word := range words {
		if word == "except" && choosing && i > 0 && i < len(words)-1 {
			choosing = false
			continue
		}
		first, last, err := span(word, len(rows))
		if err != nil {
			return nil, err
		}
		alone := word == strconv.Itoa(first)
		for number := first; number <= last; number++ {
			switch row := rows[number-1]; {
			case !choosing:
				chosen[number-1] = false
			case alone && row.Class.HighRisk():
				return nil, fmt.Errorf("%d is %s, and is decided by itself", number, row.Class)
			case alone, !row.Class.HighRisk() && len(row.Warnings) == 0:
				chosen[number-1] = true
			}
		}
	}
	return chosen, nil
}

func span(word string, rows int) (first, last int, err error) {
	if word == "all" {
		return 1, rows, nil
	}
	from, to, ranged := strings.Cut(word, "-")
	if !ranged {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	if firstErr != nil || lastErr != nil || first < 1 || last < first || last > rows {
		return 0, 0, fmt.Errorf("%q is not a row or a range of rows from 1 to %d", word, rows)
	}
	return first, last, nil
}
