package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

const withheldNote = "This is withheld, since it held memory that has been deleted, corrected or has expired. The call was made; do not repeat its actions."

// withheld stands in for a call's report, with the entries that remain in their present form.
type withheld struct {
	CallID domain.CallID     `json:"call_id"`
	Status domain.CallStatus `json:"status"`
	Note   string            `json:"note"`
	domain.ShownMemories
}

// withhold returns what to show in place of a call that holds an entry which is not current, or else "".
// It also returns the entries that are then shown.
func withhold(run domain.Run, zone *time.Location, call domain.Memo, current []domain.Memory) (report string, shown []domain.MemoryRef, err error) {
	var remaining []domain.Memory
	for _, entry := range current {
		if slices.ContainsFunc(call.Memories, func(held domain.MemoryRef) bool { return held.ID == entry.ID }) {
			remaining, shown = append(remaining, entry), append(shown, entry.MemoryRef)
		}
	}
	if !slices.ContainsFunc(call.Memories, func(held domain.MemoryRef) bool { return !slices.Contains(shown, held) }) {
		return "", call.Memories, nil
	}
	if !run.Recalls() {
		remaining, shown = nil, nil
	}
	text, err := domain.Canonical(withheld{call.CallID, call.Status, withheldNote, domain.ShowMemories(remaining, zone)})
	return string(text), shown, err
}

// withholdForgotten changes only this turn's copy of the transcript. So no deletion or expiry has to find the runs that saw an entry.
func (s *source) withholdForgotten(current []domain.Memory) error {
	forgotten := map[domain.CallID]bool{}
	for _, messages := range [][]domain.Message{s.earlier, s.transcript} {
		for i, message := range messages {
			if message.Memo == nil || len(message.Memo.Memories) == 0 {
				continue
			}
			report, shown, err := withhold(s.run, s.zone, *message.Memo, current)
			if err != nil {
				return err
			}
			if memo := message.Memo; report != "" {
				forgotten[memo.CallID] = true
				messages[i].Text, messages[i].Whole = report, 0
				messages[i].Memo = &domain.Memo{CallID: memo.CallID, Status: memo.Status, Text: withheldNote, Memories: shown}
			}
		}
	}
	// The call that wrote an entry holds its text too.
	for m, message := range s.transcript {
		for i, call := range message.Calls {
			if call.Tool == domain.ToolMemoryWrite && forgotten[call.ID] {
				s.transcript[m].Calls = slices.Clone(s.transcript[m].Calls)
				s.transcript[m].Calls[i].Arguments = json.RawMessage(`{"text":"[withheld]"}`)
			}
		}
	}
	return nil
}

// currentReport is a call as the model may read it now, and the entries that it holds.
func currentReport(ctx context.Context, records *store.Store, run domain.Run, call *domain.Call) (string, []domain.MemoryRef, error) {
	if len(call.Memories) > 0 {
		current, err := records.Recallable(ctx, run)
		zone, zoneErr := records.ZoneOf(ctx, run.Owner)
		if err := cmp.Or(err, zoneErr); err != nil {
			return "", nil, err
		}
		report, shown, err := withhold(run, zone, domain.Memo{CallID: call.ID, Status: call.Status, Memories: call.Memories}, current)
		if report != "" || err != nil {
			return report, shown, err
		}
	}
	report, err := call.ForDriver()
	return report, call.Memories, err
}
