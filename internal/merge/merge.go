// Package merge finds the rows of a mail merge that produced no mail, so that the owner can be told of each.
//
// It needs nothing from the script that did the merge. A run's calls already hold the rows that a script read and every
// mail that it asked for, with the outcome, and a mail belongs to the rows whose address and values it carries. So the
// answer is the same however the script was written, it is there even if the script was stopped, and it is erased with the calls.
//
// record.go reads the calls, match.go pairs mails with rows, and this file says what became of each row.
package merge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

const (
	maxTextLength   = 80
	maxReasonLength = 300
	// resultRows is how many rows that produced no mail a script's result lists, since a model reads it.
	resultRows = 50
)

// Unmailed returns the rows that produced no mail, given a run's calls in order. A sheet counts once a script that has
// ended made a mail from it, or was written to send mail and made none. Mail that the run sent later counts for its rows too.
func Unmailed(calls []domain.Call) domain.UnmailedRows {
	rows, _ := unmailed(sendersOf(calls), false)
	return rows
}

// SoFar is Unmailed for a merge that may still be going on. Of an open script it lists the rows whose mail has failed, and those that are
// hidden or have no address. It only counts the other rows that have no mail, since the script may yet come to them.
func SoFar(calls []domain.Call) (rows domain.UnmailedRows, unreached int) {
	return unmailed(sendersOf(calls), true)
}

// Result returns the result of a script that was written to send mail, and has just ended as the call says. If the script
// read a sheet, the result gains the first of the run's rows that have produced no mail.
func Result(calls []domain.Call, ended domain.Call) (json.RawMessage, error) {
	// What a child has read reaches its parent only through its result, which provenance follows.
	senders := sendersOf(slices.DeleteFunc(slices.Clone(calls), func(call domain.Call) bool { return call.RunID != ended.RunID }))
	at := slices.IndexFunc(senders, func(s *sender) bool { return s.script.ID == ended.ID })
	if at < 0 || len(senders[at].sheets) == 0 {
		return ended.Result, nil
	}
	var result map[string]json.RawMessage
	if err := json.Unmarshal(ended.Result, &result); err != nil {
		return nil, err
	}
	senders[at].script, senders[at].writtenToMail = ended, true
	all, _ := unmailed(senders, false)
	rows, err := json.Marshal(all.First(resultRows))
	if err != nil {
		return nil, err
	}
	result[resultKey] = rows
	return domain.Canonical(result)
}

func unmailed(senders []*sender, openToo bool) (_ domain.UnmailedRows, unreached int) {
	var merged []*table
	fates := map[*table][]fate{}
	for _, sender := range senders {
		var found merging
		if sender.ended() || openToo {
			found = sender.merged()
		}
		for _, sheet := range found.sheets {
			if fates[sheet] == nil {
				merged, fates[sheet] = append(merged, sheet), make([]fate, len(sheet.Rows))
			}
			for row := range sheet.Rows {
				fates[sheet][row].note(sender.fateOf(found.pairs[sheet], row))
			}
		}
		// A driver often mends the few rows that failed by calls that do not read the sheet again.
		for _, sheet := range merged {
			if !slices.Contains(sender.sheets, sheet) {
				for row, mails := range sheet.pairByAddress(sender.mails).mails {
					fates[sheet][row].note(fateOfMails(mails))
				}
			}
		}
	}
	rows := []domain.UnmailedRow{}
	for _, sheet := range merged {
		rows = append(rows, sheet.unmailed(fates[sheet])...)
		for _, fate := range fates[sheet] {
			if fate == unreachedRow {
				unreached++
			}
		}
	}
	return domain.UnmailedRows{Count: len(rows), Rows: rows}, unreached
}

// merging is the sheets that a script merged, and the pairs of rows and mails in each.
type merging struct {
	sheets []*table
	pairs  map[*table]pairing
}

func (s *sender) merged() merging {
	found := merging{pairs: map[*table]pairing{}}
	for _, sheet := range s.sheets {
		found.pairs[sheet] = sheet.pairByAddress(s.mails)
	}
	for _, sheet := range s.sheets {
		pairs := found.pairs[sheet]
		if len(pairs.mails) == 0 {
			pairs = sheet.pairByValues(s.mails, found.pairs)
		}
		if len(pairs.mails) > 0 {
			found.sheets, found.pairs[sheet] = append(found.sheets, sheet), pairs
		}
	}
	// The script passed over every row, or failed before its first mail from one.
	if len(found.sheets) == 0 && s.writtenToMail && (len(s.mails) == 0 || s.script.Status != domain.CallDone) {
		found.sheets = s.sheets
	}
	return found
}

// fate is what became of a row. With no cause it was mailed, or its mail still waits.
type fate struct {
	cause  domain.UnmailedCause
	reason string
	// tried is set if a mail was made for the row, and sent if one went out.
	tried, sent bool
}

// unreachedRow is the fate of a row for which an open script has made no mail so far.
var unreachedRow = fate{}

// note takes in what a later script or call did. Passing over a row that was dealt with before changes nothing.
func (f *fate) note(later fate) {
	if f.tried && !later.tried {
		return
	}
	if f.sent && later.cause != "" {
		later.reason += " An earlier mail for it was sent."
	}
	later.sent = later.sent || f.sent
	*f = later
}

func (s *sender) fateOf(pairs pairing, row int) fate {
	if mails := pairs.mails[row]; len(mails) > 0 {
		return fateOfMails(mails)
	}
	switch {
	case !s.ended() && pairs.remarks[row] == noAddress:
		return fate{cause: domain.UnmailedSkipped, reason: noAddress}
	case !s.ended():
		return unreachedRow
	case pairs.remarks[row] != "" && s.script.Status == domain.CallDone:
		return fate{cause: domain.UnmailedSkipped, reason: pairs.remarks[row]}
	case s.script.Status == domain.CallDone:
		return fate{cause: domain.UnmailedSkipped, reason: "The script made no mail for it."}
	case s.script.Error != nil && s.script.Error.Code == domain.CodeScriptFailed:
		return fate{cause: domain.UnmailedNotReached, reason: "The script failed without making a mail for it."}
	default:
		return fate{cause: domain.UnmailedNotReached, reason: "The run was stopped before a mail was made for it."}
	}
}

// An error names a check and the path of an argument, for a driver's sake.
var (
	checkOrItem = regexp.MustCompile(`Assurance failed\. \w+: |arguments\.\w+\[\d+\]: `)
	textPath    = regexp.MustCompile(`arguments\.(subject|body): `)
)

func fateOfMails(mails []*mail) fate {
	last := mails[len(mails)-1]
	if sent := slices.ContainsFunc(mails, (*mail).sent); sent || !last.status.Finished() {
		return fate{tried: true, sent: sent}
	}
	failed := func(cause domain.UnmailedCause, reason string) fate {
		return fate{cause: cause, reason: strings.TrimSuffix(display.Gist(reason, maxReasonLength), ".") + ".", tried: true}
	}
	detail := textPath.ReplaceAllString(checkOrItem.ReplaceAllString(last.fault.Message, ""), "the $1 ")
	switch {
	case last.fault.Code == domain.CodeRejected:
		return failed(domain.UnmailedRejected, display.Capital(detail))
	case last.status == domain.CallUnknown:
		return failed(domain.UnmailedUnknown, "It is not known whether its mail was sent: "+detail)
	}
	cause := domain.UnmailedFailed
	if last.status == domain.CallDenied {
		cause = domain.UnmailedDenied
	}
	if last.unaddressed() {
		return failed(cause, noAddress)
	}
	return failed(cause, "Its mail was not sent: "+detail)
}

func (t *table) unmailed(fates []fate) (rows []domain.UnmailedRow) {
	add := func(line int, cells []string, cause domain.UnmailedCause, reason string) {
		filled := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
		rows = append(rows, domain.UnmailedRow{File: t.file, MessageID: t.message, Sheet: t.Sheet, Line: line,
			Text: display.Gist(strings.Join(filled, " | "), maxTextLength), Cause: cause, Reason: reason})
	}
	for row, fate := range fates {
		if fate.cause != "" {
			add(t.line(row), t.Rows[row], fate.cause, fate.reason)
		}
	}
	for _, line := range t.HiddenLines {
		add(line, nil, domain.UnmailedHidden, "It is hidden or filtered out in the workbook.")
	}
	for _, line := range t.TotalLines {
		add(line, nil, domain.UnmailedSkipped, "It adds up the rows above it.")
	}
	slices.SortStableFunc(rows, func(a, b domain.UnmailedRow) int { return cmp.Compare(a.Line, b.Line) })
	return rows
}

const noAddress = "It has no address."

func sharedAddress(line int) string {
	return fmt.Sprintf("The script made no mail with its values. The mail for line %d has the same address.", line)
}

func otherAddress(m *mail) string {
	return fmt.Sprintf("No mail went to an address in it. One that quotes it went to %s.", display.Gist(display.Listed(m.to), maxTextLength))
}
