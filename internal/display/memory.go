package display

import "github.com/countersign/countersign/domain"

// Wording says where the text of a memory came from, or nothing if it was not traced.
func Wording(wording domain.Wording) string {
	switch {
	case wording.Origin == domain.OriginOwner:
		return "Every phrase of it is in the owner's own words."
	case wording.Origin == domain.OriginUntrusted:
		return "Its wording is from " + wording.Source + ": “" + wording.Quote + "”"
	case wording.Source != "":
		return "It is the driver's own wording, written after reading " + wording.Source + "."
	case wording.Origin == domain.OriginNowhere:
		return "It is the driver's own wording. The run had read nothing untrusted through its tools."
	default:
		return ""
	}
}

// MemoryAuthor says whose words an entry is.
func MemoryAuthor(entry domain.Memory) string {
	switch source := entry.Source; {
	case !entry.Kind.Lasting():
		return "The driver's own note"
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
