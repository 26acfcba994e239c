package mailbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/countersign/countersign/internal/format/email"
)

const extension = ".eml"

// otherMailKinds are what mail programs also export. Passing over one in silence would look like an empty inbox.
var otherMailKinds = []string{".msg", ".mbox", ".emlx", ".pst"}

var errOtherKind = errors.New("only .eml files are read; save each message as one")

// entry is one .eml file as a scan found it.
type entry struct {
	email.Message
	file
	// version is zero after a failure to read the file, so that the next scan tries again.
	version version
	// when is the mail's date, or the file's if it has none.
	when time.Time
	// problem is why the file is unreadable. Such an entry has only its ids.
	problem error
	// labels is filled in only by a search.
	labels email.Labels
}

// file is a name in one of the folders.
type file struct {
	folder folder
	name   string
}

// version tells one state of a file or a folder from another.
type version struct{ size, modified int64 }

func versionOf(info fs.FileInfo) version { return version{info.Size(), info.ModTime().UnixNano()} }

// index is what one scan found in both folders. It is never changed afterwards, so callers use it without the lock.
//
// A scan looks at every file, which is too slow for reading one mail among thousands. Such a read reuses the last index if nothing that it
// depends on has changed: the folders, which change when a file is added, removed or renamed; the files of the threads that it is
// about; and the files that were unreadable, which may have been half written. The one thing that this misses is a file of another
// thread that is rewritten in place to join this one. Search, Thread and FindSent always scan, so the checks before a send see that too.
type index struct {
	// entries are newest first, and each thread oldest first.
	entries    []*entry
	threads    map[string][]*entry
	byID       map[string]*entry
	byFile     map[file]*entry
	unreadable []*entry
	// folders lacks a folder that is missing, or that could change again without getting a new version.
	folders map[folder]version
}

// scan lists both folders, and parses only the files that have changed.
func (m *Mailbox) scan(ctx context.Context) (*index, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fresh := &index{folders: map[folder]version{}}
	for _, f := range folders {
		if err := m.scanFolder(ctx, f, fresh); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unavailable(err)
		}
	}
	slices.SortFunc(fresh.entries, newestFirst)
	fresh.threads = assignThreads(fresh.entries)
	fresh.byID, fresh.byFile = make(map[string]*entry, len(fresh.entries)), make(map[file]*entry, len(fresh.entries))
	for _, e := range slices.Backward(fresh.entries) {
		fresh.byID[e.ID], fresh.byFile[e.file] = e, e
		if e.problem != nil && !errors.Is(e.problem, errOtherKind) {
			fresh.unreadable = append(fresh.unreadable, e)
		}
	}
	m.last.Store(fresh)
	return fresh, nil
}

func newestFirst(a, b *entry) int { return cmp.Or(b.when.Compare(a.when), cmp.Compare(b.ID, a.ID)) }

// indexFor returns an index that is up to date for these messages and their threads. It scans only if the last one is not.
func (m *Mailbox) indexFor(ctx context.Context, ids ...string) (*index, error) {
	last := m.last.Load()
	needed := slices.Clone(last.unreadable)
	seen := map[string]bool{}
	for _, id := range ids {
		e := last.find(id)
		if e == nil {
			return m.scan(ctx)
		}
		if !seen[e.ThreadID] {
			needed, seen[e.ThreadID] = append(needed, last.threads[e.ThreadID]...), true
		}
	}
	for _, f := range folders {
		if !m.unchanged(f, last, needed) {
			return m.scan(ctx)
		}
	}
	return last, nil
}

// unchanged reports whether a folder, and those of the entries that are in it, are still as the index has them.
func (m *Mailbox) unchanged(f folder, last *index, entries []*entry) bool {
	root, err := os.OpenRoot(m.path(f))
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	known, settled := last.folders[f]
	if info, err := root.Stat("."); err != nil || !settled || versionOf(info) != known {
		return false
	}
	return !slices.ContainsFunc(entries, func(e *entry) bool { return e.folder == f && readEntry(root, e.file, e).version != e.version })
}

// find also accepts an id with the file's extension. An id is only ever looked up, never opened, so it cannot name a path outside the folders.
func (x *index) find(id string) *entry {
	if e := x.byID[id]; e != nil {
		return e
	}
	if name, isSent := strings.CutPrefix(id, sent.id("")); isSent {
		return x.byFile[file{sent, name}]
	}
	return x.byFile[file{inbox, id}]
}

func (m *Mailbox) scanFolder(ctx context.Context, f folder, fresh *index) error {
	// A root does not follow a symbolic link out of the folder.
	root, err := os.OpenRoot(m.path(f))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	if time.Since(info.ModTime()) > clockTick(info.ModTime()) {
		fresh.folders[f] = versionOf(info)
	}
	names, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}

	last, taken := m.last.Load(), map[string]bool{}
	for _, listed := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		found := file{f, listed.Name()}
		switch kind := strings.ToLower(path.Ext(found.name)); {
		case kind == extension:
			e := readEntry(root, found, last.byFile[found])
			e.ID = f.id(found.name[:len(found.name)-len(extension)])
			// The extension stays where it alone tells two files apart, as with a.EML and a.eml.
			if taken[e.ID] || len(found.name) == len(extension) {
				e.ID = f.id(found.name)
			}
			e.Sent, taken[e.ID] = f == sent, true
			fresh.entries = append(fresh.entries, &e)
		case slices.Contains(otherMailKinds, kind):
			e := entry{file: found, problem: errOtherKind}
			e.ID = f.id(found.name)
			fresh.entries = append(fresh.entries, &e)
		}
	}
	return nil
}

// clockTick is how long after a change a second one could still get the same modification time.
// A time in whole seconds suggests a file system that keeps nothing finer; FAT keeps only every other second.
func clockTick(modified time.Time) time.Duration {
	if modified.Nanosecond() == 0 {
		return 3 * time.Second
	}
	return 50 * time.Millisecond
}

// id marks a sent message with a slash, which no file name in the inbox can hold.
func (f folder) id(name string) string {
	name = strings.ToValidUTF8(name, "\ufffd")
	if f == sent {
		return "sent/" + name
	}
	return name
}

// readEntry parses a file, unless it is still the version that is known. Known may be nil.
func readEntry(root *os.Root, f file, known *entry) entry {
	info, err := root.Stat(f.name)
	if err != nil {
		return entry{file: f, problem: err}
	}
	if !info.Mode().IsRegular() {
		return entry{file: f, problem: errors.New("not a regular file")}
	}
	if known != nil && known.version == versionOf(info) {
		return *known
	}
	if err := email.CheckSize(info.Size()); err != nil {
		return entry{file: f, problem: err}
	}
	raw, err := root.ReadFile(f.name)
	if err != nil {
		return entry{file: f, problem: err}
	}
	message, err := email.Parse(raw)
	return entry{Message: message, file: f, version: versionOf(info), when: cmp.Or(message.Date, info.ModTime()), problem: err}
}
