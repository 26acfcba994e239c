package domain

// UnmailedCause says why a row of a mail merge produced no mail.
type UnmailedCause string

// Why a row produced no mail.
const (
	// UnmailedSkipped means that the script passed over the sheet's row.
	UnmailedSkipped UnmailedCause = "skipped"
	// UnmailedHidden means that the row is hidden or filtered out in the workbook, so the script never had it.
	UnmailedHidden UnmailedCause = "hidden"
	// UnmailedNotReached means that the row had no mail when the script failed, or when the run was cancelled.
	UnmailedNotReached UnmailedCause = "not_reached"
	// UnmailedRejected means that its mail was rejected.
	UnmailedRejected UnmailedCause = "rejected"
	// UnmailedDenied means that a check denied its mail, as for a placeholder, or the mail expired or became void.
	UnmailedDenied UnmailedCause = "denied"
	// UnmailedFailed means that its mail could not be made or sent, as for a bad or empty address.
	UnmailedFailed UnmailedCause = "failed"
	// UnmailedUnknown means that its mail may or may not have gone out.
	UnmailedUnknown UnmailedCause = "unknown"
)

// UnmailedRow is a row of a sheet that a script sent mail from, for which no mail is known to have gone out.
type UnmailedRow struct {
	File      string        `json:"file" doc:"The name of the document or attachment."`
	MessageID string        `json:"message_id,omitempty" doc:"The mail to which the file is attached."`
	Sheet     string        `json:"sheet,omitempty" doc:"The sheet's name, in a workbook."`
	Line      int           `json:"line,omitempty" doc:"The line of a CSV file, or the number of a workbook's row. Absent if v0.1.0 read the file."`
	Text      string        `json:"text,omitempty" doc:"The row's first cells."`
	Cause     UnmailedCause `json:"cause" enum:"skipped,hidden,not_reached,rejected,denied,failed,unknown"`
	Reason    string        `json:"reason" doc:"The cause, in words for a person."`
}

// UnmailedRows lists such rows, sheet by sheet and in the order of their lines.
type UnmailedRows struct {
	Count int           `json:"count"`
	Rows  []UnmailedRow `json:"rows" nullable:"false"`
}

// First keeps at most so many of the rows. The count stays that of all.
func (u UnmailedRows) First(rows int) UnmailedRows {
	return UnmailedRows{u.Count, u.Rows[:min(len(u.Rows), rows)]}
}
