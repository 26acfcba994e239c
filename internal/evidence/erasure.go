package evidence

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// Erasure is the ledger's record that its content was erased.
type Erasure struct {
	At time.Time `json:"at"`
	// By is the owner who asked, or the system if the run's retention ended.
	By domain.Actor `json:"by"`
	// With is the run whose erasure took this one with it.
	With domain.RunID `json:"with,omitempty"`
}

// erasure returns the recorded erasure, if any, and how many events it emptied. Content may be absent for no other reason.
func erasure(events []domain.Event) (found *Erasure, emptied int, err error) {
	at := slices.IndexFunc(events, func(event domain.Event) bool { return event.Type == domain.EventRunErased })
	for i, event := range events {
		switch {
		case event.ContentGone() && i > at:
			return nil, 0, fmt.Errorf("the content of event %d is missing, and the ledger records no erasure that accounts for it", event.Seq)
		case event.ContentGone():
			emptied++
		case event.Content != nil && i < at:
			return nil, 0, fmt.Errorf("event %d still has its content, though event %d says that it was erased", event.Seq, events[at].Seq)
		case i == at:
			found = &Erasure{At: event.At, By: event.Actor, With: event.Data.OtherRunID}
		}
	}
	return found, emptied, nil
}
