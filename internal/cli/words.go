package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
)

func moment(at time.Time) string { return at.Local().Format("2006-01-02 15:04:05 MST") }

func timeLeft(until time.Time) string {
	switch left := time.Until(until); {
	case left <= 0:
		return "no time left"
	case left < 2*time.Minute:
		return counted(int(left.Seconds()), "second") + " left"
	case left < 2*time.Hour:
		return counted(int(left.Minutes()), "minute") + " left"
	case left < 2*domain.Day:
		return counted(int(left.Round(time.Hour).Hours()), "hour") + " left"
	default:
		return counted(int(left.Round(domain.Day)/domain.Day), "day") + " left"
	}
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// gist cuts text to one short line.
func gist(text string, limit int) string {
	return domain.Excerpt(strings.Join(strings.Fields(text), " "), limit)
}

func listed[Word ~string](words []Word) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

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
	return fmt.Sprintf("%s (%s, %s)", document.Name, document.MediaType, counted(document.Size, "byte"))
}
