package domain

import (
	"slices"
	"strings"
	"time"
)

// Limits on a revision's documents.
const (
	// MaxDocumentBytes is the size of one document, or of a file that is uploaded with an edit.
	MaxDocumentBytes = 20 << 20
	MaxNameBytes     = 255
)

// WorkItem is what the owner wants, as it stands in one immutable revision.
type WorkItem struct {
	ID           WorkItemID       `json:"id"`
	Owner        Owner            `json:"owner"`
	TokenID      TokenID          `json:"token_id" doc:"The token with which it was made."`
	Revision     int              `json:"revision"`
	Author       ActorKind        `json:"author" enum:"owner,agent" doc:"Who wrote this revision. An agent token's text is not the owner's."`
	Title        string           `json:"title"`
	Instructions string           `json:"instructions"`
	Acceptance   []AcceptanceRule `json:"acceptance,omitempty"`
	Documents    []Document       `json:"documents" nullable:"false"`
	CreatedAt    time.Time        `json:"created_at" doc:"When this revision was added."`
	ErasedAt     time.Time        `json:"erased_at,omitzero" doc:"When this revision's content was erased."`
	ErasedBy     *Actor           `json:"erased_by,omitempty" doc:"Who asked for that. Absent if a run's retention ended."`
}

// WorkItemFilter narrows a list of Work Items.
type WorkItemFilter struct {
	Owner PersonID `query:"owner" doc:"A person's id or name."`
}

// Document describes a file of a Work Item. Its bytes are stored under its hash.
type Document struct {
	Name      string   `json:"name"`
	MediaType string   `json:"media_type"`
	Size      int      `json:"size"`
	SHA256    Digest   `json:"sha256"`
	Own       bool     `json:"own,omitempty" doc:"The owner has marked it as their own writing."`
	Shareable bool     `json:"shareable,omitempty" doc:"Whoever the task writes to may see it."`
	FromMail  MailFile `json:"from_mail,omitzero" doc:"For an attachment that is taken from another message. A file that comes with a forward has no name here."`
	RunID     RunID    `json:"run_id,omitempty" doc:"The run that wrote it, if it is a run's file and did not come with the task."`
	Untrusted bool     `json:"untrusted,omitempty" doc:"It is a run's file that came from code, a mail or a site, so its driver did not choose its words."`
	Uploaded  bool     `json:"uploaded,omitempty" doc:"The owner added it to a mail in an edit. Its bytes are stored with the run."`
}

// Document finds a document by its exact name.
func (w WorkItem) Document(field, name string) (Document, error) {
	names := make([]string, len(w.Documents))
	for i, document := range w.Documents {
		if document.Name == name {
			return document, nil
		}
		names[i] = document.Name
	}
	const mostNamed = 100 // A run can have thousands of files.
	return Document{}, Invalidf(field, "the task has no document or file %q; it has %q", Excerpt(name, MaxNameBytes), names[:min(len(names), mostNamed)])
}

// SameTask reports whether two revisions ask for the same thing.
func (w WorkItem) SameTask(other WorkItem) bool {
	return w.Title == other.Title && strings.TrimSpace(w.Instructions) == strings.TrimSpace(other.Instructions) &&
		slices.Equal(w.Acceptance, other.Acceptance) && len(w.Documents) == len(other.Documents) &&
		!slices.ContainsFunc(w.Documents, func(d Document) bool { return !slices.Contains(other.Documents, d) })
}

// WorkItemRequest makes a Work Item, or its next revision.
type WorkItemRequest struct {
	Title        string           `json:"title"`
	Instructions string           `json:"instructions"`
	Acceptance   []AcceptanceRule `json:"acceptance,omitzero" doc:"What a run's answer must satisfy. A revision that leaves this out keeps the rules of the one before."`
	Documents    []DocumentUpload `json:"documents,omitzero" doc:"A revision that leaves this out keeps the documents of the one before."`
	Replaces     int              `json:"replaces,omitempty" minimum:"1" doc:"For a revision: the one that it was made from. If there is a newer one it is refused, and if nothing differs none is added."`
}

// DocumentUpload is a document as text, or as bytes in base64.
type DocumentUpload struct {
	Name          string  `json:"name"`
	Text          *string `json:"text,omitempty"`
	MediaType     string  `json:"media_type,omitempty" doc:"Default: worked out from the name and the content."`
	ContentBase64 *string `json:"content_base64,omitempty"`
	Own           bool    `json:"own,omitempty" doc:"Marks it as the owner's own writing, so that its addresses and links raise no warning. Only the owner can."`
	Shareable     bool    `json:"shareable,omitempty" doc:"Whoever the task writes to may see it, so reading or attaching it holds back no grant. Only the owner can say so."`
}
