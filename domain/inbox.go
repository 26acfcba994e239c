package domain

import (
	"slices"
)

// InboxKind says what waits for the owner.
type InboxKind string

// The things that can be in the inbox.
const (
	InboxConnection InboxKind = "connection"
	InboxUnknown    InboxKind = "unknown"
	InboxNotDone    InboxKind = "not_done"
	InboxStranded   InboxKind = "stranded"
	InboxApproval   InboxKind = "approval"
	InboxQuestion   InboxKind = "question"
	InboxPause      InboxKind = "pause"
	InboxDelay      InboxKind = "delay"
	InboxRoutine    InboxKind = "routine"
)

// InboxItem is an entry with what a page needs in order to show it in its group.
type InboxItem struct {
	InboxEntry
	// Alike counts the items of this kind in the root's tree.
	Alike int
	// Chain is the runs from the root down to the one that asks. A connection or a routine has none.
	Chain []Run
}

// InboxItemsPerKind is how many items of one kind an overview shows for a root, so that it cannot crowd out the others.
const InboxItemsPerKind = 3

// InboxEntry is one thing that waits for a person. It has the one record that its kind is about.
type InboxEntry struct {
	Kind       InboxKind   `json:"kind" enum:"connection,unknown,not_done,stranded,approval,question,pause,delay,routine" doc:"What waits. A stranded proposal has too few people left to approve it, and not_done is an approved action that was not carried out."`
	ID         string      `json:"id" doc:"That of the proposal, the question, the run, the connection or the routine."`
	RunID      RunID       `json:"run_id" doc:"Empty for a connection or a routine."`
	RootID     RunID       `json:"root_id,omitempty"`
	Proposal   *Proposal   `json:"proposal,omitempty"`
	Question   *Question   `json:"question,omitempty"`
	Run        *Run        `json:"run,omitempty"`
	Connection *Connection `json:"connection,omitempty"`
	Routine    *Routine    `json:"routine,omitempty"`
}

// InboxQuery selects part of the inbox.
type InboxQuery struct {
	// Root, if set, keeps to one tree.
	Root RunID
	// Skip and Roots count groups. Each bounds a group's items of one kind, so that no kind hides another.
	Skip, Roots, Each int
}

// InboxGroup is the first of what one root and its descendants have waiting. Connections and routines have a group with no root.
type InboxGroup struct {
	Root  RunID
	Items []InboxItem
	// Total and Approvals count those that are not listed too.
	Total, Approvals int
}

// Unlisted counts the items that were left out.
func (g InboxGroup) Unlisted() int { return g.Total - len(g.Items) }

// GroupByRoot gathers items that are in the order of their roots.
func GroupByRoot(items []InboxItem) (groups []InboxGroup) {
	for _, item := range items {
		if len(groups) == 0 || groups[len(groups)-1].Root != item.RootID {
			groups = append(groups, InboxGroup{Root: item.RootID})
		}
		group := &groups[len(groups)-1]
		if !slices.ContainsFunc(group.Items, func(other InboxItem) bool { return other.Kind == item.Kind }) {
			group.Total += item.Alike
		}
		if group.Items = append(group.Items, item); item.Kind == InboxApproval {
			group.Approvals = item.Alike
		}
	}
	return groups
}
