package display

import (
	"fmt"

	"github.com/countersign/countersign/domain"
)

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
