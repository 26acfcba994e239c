package display

import (
	"strings"
	"time"
	"unicode"

	"github.com/countersign/countersign/domain"
)

// DelayCause says what holds a run up. It ends in "since", for the time to follow in the reader's own zone.
func DelayCause(delay domain.Delay) string {
	switch service := capitalized(delay.Service); delay.Reason {
	case domain.WaitOutage:
		return service + " has not answered since"
	case domain.WaitHeld:
		return service + " has not confirmed an action since"
	default:
		return "It has been waiting for a limit since"
	}
}

// DelayOutlook says in whole sentences what happens next.
func DelayOutlook(delay domain.Delay) string {
	const held = "The rest are held, and their approvals are kept. "
	var words string
	next := time.Until(delay.RetryAt)
	switch {
	case delay.NeedsRetry:
		words = held + "Several more were tried in vain, so none goes until you try one."
	case delay.Reason == domain.WaitHeld && next >= time.Second:
		words = held + "One will be tried in " + Span(next) + ", and if that works the rest follow."
	case delay.Reason == domain.WaitHeld:
		words = held + "One is being tried now, and if that works the rest follow."
	case next >= time.Second:
		words = "The run’s work is kept, and it goes on by itself. The next try is in " + Span(next) + "."
	default:
		words = "The run’s work is kept, and it goes on by itself. It is trying now."
	}
	if left := time.Until(delay.ExpiresAt); left > 0 {
		words += " The first of its approvals expires in " + Span(left) + "."
	}
	return words
}

// Clock gives a moment in its own zone as 09:14, with the day if that is not today.
func Clock(at time.Time) string {
	if at.Format(time.DateOnly) == time.Now().In(at.Location()).Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("2 January, 15:04")
}

func capitalized(text string) string {
	for _, first := range text {
		return string(unicode.ToUpper(first)) + strings.TrimPrefix(text, string(first))
	}
	return ""
}
