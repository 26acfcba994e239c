package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

const summaryHeading = "Countersign says: earlier turns are left out to make room. This is what they held, oldest first. " +
	"Only lines that name the owner are the owner's words. Read a call's result again with result_read."

// summarise stands in for the messages that are left out, with no model involved. It keeps all of the owner's words
// and open decisions. The room goes first to other actions, so that none is proposed twice, then to the rest, newest first.
func summarise(messages []domain.Message, room int) (summary string, memos int) {
	lines := make([]string, len(messages))
	for _, takes := range []func(domain.Message) bool{essential, func(m domain.Message) bool { return m.Pinned }, func(domain.Message) bool { return true }} {
		latest := map[domain.CallID]bool{}
		for i, message := range slices.Backward(messages) {
			if message.Memo == nil || (message.Memo.CallID != "" && latest[message.Memo.CallID]) {
				continue
			}
			latest[message.Memo.CallID] = true
			if lines[i] != "" || !takes(message) {
				continue
			}
			line := memoLine(*message.Memo)
			if !essential(message) {
				if room -= len(line); room < 0 {
					break
				}
			}
			lines[i], memos = line, memos+1
		}
	}
	return summaryHeading + strings.Join(lines, ""), memos
}

func essential(message domain.Message) bool {
	return message.Memo.Owners || message.Memo.Status == domain.CallPending || message.Memo.Status == domain.CallUnknown
}

// memoLine keeps everything but the owner's words to one line, so that a result cannot pass for a line of its own.
func memoLine(memo domain.Memo) string {
	if !memo.Owners {
		memo.Text = strings.Join(strings.Fields(memo.Text), " ")
	}
	if memo.CallID == "" {
		return "\n- " + memo.Text
	}
	return fmt.Sprintf("\n- %s (%s): %s", memo.CallID, memo.Status, memo.Text)
}
