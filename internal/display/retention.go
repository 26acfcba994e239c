package display

import (
	"fmt"

	"github.com/countersign/countersign/domain"
)

// OutOfReach says what no erasure can take.
const OutOfReach = "Out of reach: backups, exported evidence, the mailbox, whatever was sent, and what the model's provider has kept."

// Erased lists how much of each kind an erasure takes. It is empty if there is nothing left to take.
func Erased(e domain.Erasure) string {
	var parts []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{len(e.Runs), "run"}, {e.Revisions, "revision"}, {e.Files, "file"}, {e.Cases, "test case"}, {e.Grants, "grant"}, {e.Memories, "memory item"}} {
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
		return fmt.Sprintf("Revision %d of %s, which is newer or has another run", r.Revision, r.ID)
	case domain.RemnantFile:
		return fmt.Sprintf("A file that revision %d of %s also has", r.Revision, r.ID)
	case domain.RemnantMemory:
		return fmt.Sprintf("Lasting memory %s, which came from it", r.ID)
	default:
		return fmt.Sprintf("Grant %s, which quotes it and is still active", r.ID)
	}
}
