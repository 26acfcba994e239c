package legible

import (
	"fmt"

	"github.com/countersign/countersign/domain"
)

// Coverage says how a grant fared against its tool's past proposals.
func Coverage(preview domain.GrantPreview) string {
	if preview.Examined == 0 {
		return "The tool has no past proposal to try it on."
	}
	return fmt.Sprintf("Tried on the tool's latest proposals, it would have covered %d of %d, given enough uses.", len(preview.Covered), preview.Examined)
}
