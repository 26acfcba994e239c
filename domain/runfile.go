package domain

import "time"

// Limits on the files that a tree of runs writes. A file that is written again counts again, since the earlier one is kept.
const (
	// MaxRunFiles is the most files that a tree of runs can write.
	MaxRunFiles = 2000
	// MaxRunFileBytes is the size of all those files together.
	MaxRunFileBytes = 100 << 20
)

// RunFile is a file that a run has: one that it wrote, or that it was given by its parent, its child or the run that it follows.
// It never changes. Writing its name again makes another file, and whatever names the earlier one by its hash still gets that.
type RunFile struct {
	Document
	CreatedAt time.Time `json:"created_at" doc:"When it was written."`

	// AfterCall is the number of the call after which the run had it, or 0 if it began with it. Only later calls can name it.
	// So whoever reads or attaches a file has already been charged with all that its writer had read.
	AfterCall int `json:"-"`
	// Content is set only on the way to the store, and from there to whoever downloads the file.
	Content []byte `json:"-"`
}

// NewRunFile describes a file that a tool has made.
func NewRunFile(name, mediaType string, content []byte) RunFile {
	return RunFile{Document: Document{Name: name, MediaType: mediaType, Size: len(content), SHA256: DigestOf(content)}, Content: content}
}

// Written reports whether a run wrote the document.
func (d Document) Written() bool { return d.RunID != "" }

// WrittenFiles returns the names of the attachments that a run wrote.
func (a Action) WrittenFiles() (names []string) {
	for _, document := range a.Attachments {
		if document.Written() {
			names = append(names, document.Name)
		}
	}
	return names
}

// FileText is the words of an attachment that a run wrote. They are traced and checked like those of a body.
type FileText struct{ Name, Words string }
