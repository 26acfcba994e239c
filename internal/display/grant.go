package display

import (
	"fmt"

	"github.com/countersign/countersign/domain"
)

// Coverage says how a grant fared against its tool's past proposals.
func Coverage(preview domain.GrantPreview) string {
	if preview.Examined == 0 {
		return "The tool has no past proposal to try it on."
	}
	text := fmt.Sprintf("Tried on the tool's latest proposals, it would have covered %d of %d, given enough uses.", len(preview.Covered), preview.Examined)
	if preview.HeldBack > 0 {
		text += fmt.Sprintf(" Another %d fit, but would have waited for you because of what the writer had read, or an address that was only mentioned.", preview.HeldBack)
	}
	return text
}

// GrantLife says when a grant ends.
func GrantLife(grant domain.Grant) string {
	if grant.Scope == domain.ScopeRun && grant.Status.InForce() {
		return "when its run ends"
	}
	return TimeLeft(grant.ExpiresAt)
}

// Disclosure says what a message that a grant covers can give away.
func Disclosure(grant domain.Grant) string {
	const rest = "A message waits for you if its writer has read other mail, a document that is not shareable, or a tool's result. " +
		"The person it goes to can still talk the agent into saying or promising something, or into repeating your task and your memory."
	if grant.MayDisclose {
		return "Anything that the agent has read, to the recipients that the condition spells out. For any other: " + rest
	}
	return rest
}
