package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/legible"
)

func moment(at time.Time) string { return at.Local().Format("2006-01-02 15:04:05 MST") }

func who(actor domain.Actor) string {
	return fmt.Sprintf("%s with token %q", actor.Name, actor.TokenName)
}

// decided tells who decided what, and when.
func decided(decision domain.Decision) string {
	return fmt.Sprintf("%s by %s (%s) at %s", decision.Outcome, who(decision.By), decision.By.TokenID, moment(decision.At))
}

func standing(run domain.Run) string {
	if run.Reason == "" {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, strings.ReplaceAll(string(run.Reason), "_", " "))
}

func sized(document domain.Document) string {
	return fmt.Sprintf("%s (%s, %s)", document.Name, document.MediaType, legible.Counted(document.Size, "byte"))
}
