package mailbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// Thread implements email.Account, oldest first.
// An id stays good when an older message arrives and gives the thread a new one.
func (m *Mailbox) Thread(ctx context.Context, threadID string) (email.Thread, error) {
	entries, err := m.scan(ctx)
	if err != nil {
		return nil, err
	}
	member := slices.IndexFunc(entries, func(e entry) bool {
		return e.problem == nil && slices.ContainsFunc(e.links(), func(link string) bool { return threadName(link) == threadID })
	})
	if member < 0 {
		return nil, domain.Errorf(domain.CodeNotFound, "the mailbox has no thread %q", threadID)
	}
	return threadsOf(entries)[entries[member].ThreadID], nil
}

// Answered implements email.Account.
func (m *Mailbox) Answered(ctx context.Context, messages []email.Summary) (map[string]bool, error) {
	entries, err := m.scan(ctx)
	threads, answered := threadsOf(entries), map[string]bool{}
	for _, message := range messages {
		answered[message.ID] = threads[message.ThreadID].AnswerTo(message) != ""
	}
	return answered, err
}

func threadsOf(entries []entry) map[string]email.Thread {
	threads := map[string]email.Thread{}
	for _, e := range slices.Backward(entries) {
		threads[e.ThreadID] = append(threads[e.ThreadID], e.Summary)
	}
	return threads
}

// links are the names by which a message joins a thread: its ancestors', root first, then its own.
func (e entry) links() []string {
	own := e.MessageID
	if own == "" {
		own = "file " + e.ID
	}
	return append(slices.Clone(e.References), own)
}

func threadName(link string) string {
	sum := sha256.Sum256([]byte(link))
	return hex.EncodeToString(sum[:8])
}

// assignThreads groups the entries that share a link, and names each group after the root
// of its oldest message. The entries must be newest first.
func assignThreads(entries []entry) {
	groups := linkGroups{}
	for _, e := range entries {
		groups.join(e.links())
	}
	names := map[string]string{}
	for i, e := range slices.Backward(entries) {
		if e.problem != nil {
			continue
		}
		root := e.links()[0]
		group := groups.find(root)
		if names[group] == "" {
			names[group] = threadName(root)
		}
		entries[i].ThreadID = names[group]
	}
}

// linkGroups is a union-find structure: it maps a link to another in the same thread.
type linkGroups map[string]string

func (g linkGroups) join(links []string) {
	group := g.find(links[0])
	for _, link := range links[1:] {
		if other := g.find(link); other != group {
			g[other] = group
		}
	}
}

func (g linkGroups) find(link string) string {
	next, ok := g[link]
	if !ok {
		return link
	}
	group := g.find(next)
	g[link] = group
	return group
}
