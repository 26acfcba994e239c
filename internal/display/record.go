package display

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

// Coverage says how many of its tool's past proposals a grant would have covered.
func Coverage(preview domain.GrantPreview) string {
	if preview.Examined == 0 {
		return "The tool has no past proposal to try it on."
	}
	text := fmt.Sprintf("Tried on the tool's latest proposals, it would have covered %d of %d, given enough uses.", len(preview.Covered), preview.Examined)
	if preview.HeldBack > 0 {
		text += fmt.Sprintf(" Another %d fit, but would have waited for you because of what the writer had read, or an address that was only mentioned.", preview.HeldBack)
	}
	switch others := preview.OtherHolders; {
	case others > 0 && preview.Grant.Holder == domain.HolderOwner:
		text += fmt.Sprintf(" Another %d fit, but came from an agent token. To cover a token's calls, give the grant to that token.", others)
	case others > 0:
		text += fmt.Sprintf(" Another %d fit, but did not come from this token.", others)
	}
	return text
}

// Disclosure says what a message that a grant covers can give away. It is empty for a grant that has only limits on money,
// since that covers no call with a recipient.
func Disclosure(grant domain.Grant) string {
	if grant.Amount != "" && grant.Condition == "true" {
		return ""
	}
	const rest = "A message waits for you if its writer has read other mail, a document that is not shareable, or a tool's result. " +
		"The person it goes to can still talk the agent into saying or promising something, or into repeating your task and your memory."
	if grant.MayDisclose {
		return "Anything that the agent has read, to the recipients whose addresses it names. For any other: " + rest
	}
	return rest
}

// Wording says where the text of a memory came from, or nothing if it was not traced.
func Wording(wording domain.Wording) string {
	switch {
	case wording.Origin == domain.OriginOwner:
		return "Every phrase of it is in the owner's own words."
	case wording.Origin == domain.OriginUntrusted:
		return "Its wording is from " + wording.Source + ": “" + wording.Quote + "”"
	case wording.Source != "":
		return "It is the agent's own wording, written after reading " + wording.Source + "."
	case wording.Origin == domain.OriginNowhere:
		return "It is the agent's own wording. The run had read nothing untrusted through its tools."
	default:
		return ""
	}
}

// MemoryAuthor says whose words an entry is.
func MemoryAuthor(entry domain.Memory) string {
	switch source := entry.Source; {
	case !entry.Kind.Lasting():
		return "The agent's own note"
	case source.ProposalID != "":
		return "Approved by " + source.By.Name
	case source.EditID != "":
		return "Written by " + source.By.Name + " after an edit"
	default:
		return "Written by " + source.By.Name
	}
}

// MemoryLife says how long an entry is kept.
func MemoryLife(entry domain.Memory) string {
	switch {
	case !entry.ExpiresAt.IsZero():
		return TimeLeft(entry.ExpiresAt)
	case entry.Kind.Lasting():
		return "until deleted"
	default:
		return "until its run ends"
	}
}

// Impact says what a change would do, in sentences. The change is their subject, as in "Removing them".
func Impact(change string, impact domain.Impact) string {
	text := fmt.Sprintf("%s voids %s.", change, Counted(impact.Voids, "waiting action"))
	if impact.Strands > 0 {
		text += fmt.Sprintf(" It leaves %s without a needed approver.", Counted(impact.Strands, "other action"))
	}
	for _, who := range impact.Unmet {
		text += fmt.Sprintf(" New actions will be stuck under the rule that asks for %s. Change that rule, or add someone first.", who)
	}
	return text
}

// Stranded is what is said of a proposal that too few people are left to approve.
const Stranded = "Too few people are left who can approve this. An admin must add an approver or change the rules."

// OutOfReach lists the copies that an erasure cannot remove.
const OutOfReach = "Out of reach: backups, exported evidence, the mailbox, whatever was sent, and what the model's provider has kept."

// Erased lists how much of each kind an erasure removes. It is empty if nothing is left to remove.
func Erased(e domain.Erasure) string {
	var parts []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{len(e.Runs), "run"}, {e.Revisions, "revision"}, {e.Files, "file"}, {e.Cases, "test case"}, {e.Grants, "grant"}, {e.Routines, "routine"}, {e.Memories, "memory item"}} {
		if kind.count > 0 {
			parts = append(parts, Counted(kind.count, kind.noun))
		}
	}
	return Listed(parts)
}

// Remnant says what an erasure leaves, and why.
func Remnant(r domain.Remnant) string {
	switch r.Kind {
	case domain.RemnantRevision:
		return fmt.Sprintf("Revision %d of %s, which is newer, or has another run or a routine", r.Revision, r.ID)
	case domain.RemnantFile:
		return fmt.Sprintf("A file that revision %d of %s also has", r.Revision, r.ID)
	case domain.RemnantMemory:
		return fmt.Sprintf("Lasting memory %s, which came from it", r.ID)
	default:
		return fmt.Sprintf("Grant %s, which quotes it and is still active", r.ID)
	}
}

var auditActions = map[domain.EventType]string{
	domain.EventProposalEndorsed:   "approved (more needed)",
	domain.EventProposalApproved:   "approved",
	domain.EventProposalRejected:   "rejected",
	domain.EventProposalSuperseded: "edited",
	domain.EventProposalExecuted:   "settled as executed",
	domain.EventProposalFailed:     "settled as failed",
}

// AuditAction says what was done in a row of an audit.
func AuditAction(row domain.AuditRow) string {
	words := cmp.Or(auditActions[domain.EventType(row.Type)], strings.ReplaceAll(row.Type, ".", " "))
	if row.By.Kind == domain.ActorGrant {
		words += " by grant"
	}
	if row.Withdrawn {
		words += " (withdrawn)"
	}
	return words
}

// AuditColumns head the cells that AuditCells returns.
var AuditColumns = []string{"time", "kind", "action", "who", "role", "credential", "owner", "tool", "target", "recipients", "what", "condition",
	"outcome", "erased", "digest", "person_id", "token_id", "issuer", "run_id", "proposal_id", "grant_id", "changed", "seq"}

// AuditCells returns a row of an audit as the cells of a spreadsheet. The caller must still guard against cells that read as
// formulas.
func AuditCells(row domain.AuditRow, zone *time.Location) []string {
	return []string{row.At.In(zone).Format(time.RFC3339), string(row.Kind), AuditAction(row), row.By.Name, string(row.By.Kind), row.By.TokenName, row.Owner,
		string(row.Tool), string(row.Target), Listed(row.Recipients), row.What, row.Condition,
		string(row.Outcome), strconv.FormatBool(row.Erased), string(row.Digest), string(row.By.PersonID), string(row.By.TokenID), string(row.By.Issuer),
		string(row.RunID), string(row.ProposalID), string(row.GrantID), row.Subject, strconv.Itoa(row.Seq)}
}
