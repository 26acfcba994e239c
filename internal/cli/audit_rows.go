package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/sheet"
)

// Each of these holds one page of rows at a time, and prints nothing if the server refuses the first.

const (
	auditTableRows  = 500
	auditNameLength = 24
	auditWhatLength = 100
	shortDigest     = 8
)

func (c *console) showAudit(rows client.List[domain.AuditRow], zone *time.Location) error {
	table := [][]string{{"TIME", "WHO", "AS", "TOKEN", "DID", "FOR", "TOOL", "DIGEST", "OUTCOME", "WHAT"}}
	name := func(text string) string { return cmp.Or(display.Gist(text, auditNameLength), "-") }
	for row, err := range rows {
		if err != nil {
			return err
		}
		if len(table) > auditTableRows {
			c.table(table)
			table = table[:1]
		}
		table = append(table, []string{momentIn(row.At, zone), name(row.By.Name), string(row.By.Kind), name(row.By.TokenName), display.Deed(row), name(row.Owner),
			name(string(row.Tool)), name(string(row.Digest[:min(len(row.Digest), shortDigest)])), name(string(row.Outcome)), auditWhat(row)})
	}
	if len(table) == 1 {
		c.say("Nothing on record fits.")
	} else {
		c.table(table)
	}
	return nil
}

// auditWhat cuts each part by itself, so that a long subject cannot push the recipients out of sight.
func auditWhat(row domain.AuditRow) string {
	var erased string
	if row.Erased {
		erased = domain.ErasedTitle
	}
	return joined(ifSet("to %s", display.Gist(display.Listed(row.Recipients), auditWhatLength)),
		ifSet("if %s", display.Gist(row.Condition, auditWhatLength)), erased, display.Gist(row.What, auditWhatLength))
}

func writeAuditCSV(out io.Writer, rows client.List[domain.AuditRow], zone *time.Location) error {
	lines, empty := sheet.NewWriter(out), true
	for row, err := range rows {
		if err == nil && empty {
			err, empty = lines.Write(display.AuditColumns), false
		}
		if err == nil {
			err = lines.Write(display.AuditCells(row, zone))
		}
		if err != nil {
			return err
		}
	}
	if empty {
		return cmp.Or(lines.Write(display.AuditColumns), lines.Flush())
	}
	return lines.Flush()
}

// writeAuditJSON leaves the list unclosed after an error, so that part of an answer cannot pass for all of it.
func writeAuditJSON(out io.Writer, rows client.List[domain.AuditRow]) error {
	buffered, separator := bufio.NewWriter(out), "\n"
	_, _ = buffered.WriteString(`{"items": [`) // A later write returns the error of an earlier.
	for row, err := range rows {
		item := bytes.NewBufferString(separator)
		if err := cmp.Or(err, writeJSON(item, row)); err != nil {
			return err
		}
		if _, err := buffered.Write(bytes.TrimSuffix(item.Bytes(), []byte("\n"))); err != nil {
			return err
		}
		separator = ",\n"
	}
	_, _ = buffered.WriteString("\n]}\n")
	return buffered.Flush()
}
