package display

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

var deeds = map[domain.EventType]string{
	domain.EventProposalEndorsed:   "approved (more needed)",
	domain.EventProposalApproved:   "approved",
	domain.EventProposalRejected:   "rejected",
	domain.EventProposalSuperseded: "edited",
	domain.EventProposalExecuted:   "settled as executed",
	domain.EventProposalFailed:     "settled as failed",
}

// Deed says what was done in a row of an audit.
func Deed(row domain.AuditRow) string {
	deed := cmp.Or(deeds[domain.EventType(row.Type)], strings.ReplaceAll(row.Type, ".", " "))
	if row.By.Kind == domain.ActorGrant {
		deed += " by grant"
	}
	if row.Withdrawn {
		deed += " (withdrawn)"
	}
	return deed
}

// AuditColumns head the cells that AuditCells returns.
var AuditColumns = []string{"time", "kind", "action", "who", "role", "credential", "owner", "tool", "target", "recipients", "what", "condition",
	"outcome", "erased", "digest", "person_id", "token_id", "issuer", "run_id", "proposal_id", "grant_id", "changed", "seq"}

// AuditCells returns a row of an audit for a spreadsheet. They are not yet safe in one.
func AuditCells(row domain.AuditRow, zone *time.Location) []string {
	return []string{row.At.In(zone).Format(time.RFC3339), string(row.Kind), Deed(row), row.By.Name, string(row.By.Kind), row.By.TokenName, row.Owner,
		string(row.Tool), string(row.Target), Listed(row.Recipients), row.What, row.Condition,
		string(row.Outcome), strconv.FormatBool(row.Erased), string(row.Digest), string(row.By.PersonID), string(row.By.TokenID), string(row.By.Issuer),
		string(row.RunID), string(row.ProposalID), string(row.GrantID), row.Subject, strconv.Itoa(row.Seq)}
}
