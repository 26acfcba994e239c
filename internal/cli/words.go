package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func moment(at time.Time) string { return at.Local().Format("2006-01-02 15:04:05 MST") }

func who(actor domain.Actor) string {
	words := fmt.Sprintf("%s with token %q", actor.Name, actor.TokenName)
	if actor.Issuer != "" {
		words += " from " + string(actor.Issuer)
	}
	return words
}

// decided tells who decided what, and when.
func decided(decision domain.Decision, grant domain.GrantID) string {
	if decision.By.Kind == domain.ActorGrant {
		return fmt.Sprintf("%s by grant %s at %s; %s gave the grant", decision.Outcome, cmp.Or(string(grant), "(since withdrawn)"), moment(decision.At), who(decision.By))
	}
	return fmt.Sprintf("%s by %s (%s) at %s", decision.Outcome, who(decision.By), decision.By.TokenID, moment(decision.At))
}

func standing(run domain.Run) string {
	if run.Reason == "" {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, strings.ReplaceAll(string(run.Reason), "_", " "))
}

// ifSet formats a value, unless it is zero.
func ifSet[Value comparable](format string, value Value) string {
	var zero Value
	if value == zero {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// joined lists the parts that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func sized(document domain.Document) string {
	return fmt.Sprintf("%s (%s, %s)", document.Name, document.MediaType, display.Counted(document.Size, "byte"))
}
