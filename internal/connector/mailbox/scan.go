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
	folder          folder
	fileName        string
	idWithExtension string
	// when is the mail's date, or the file's if it has none.
	when time.Time
	// problem is why the file is unreadable. Such an entry has only its ids.
	problem error
	// labels is filled in only by a search.
	labels email.Labels
}

// parsedFile stands until the file's size or modification time changes.
type parsedFile struct {
	size     int64
	modified time.Time
	message  email.Message
	problem  error
}

// scan lists both folders, newest first, and parses only the files that have changed.
func (m *Mailbox) scan(ctx context.Context) ([]entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	var entries []entry
	stillThere := map[string]parsedFile{}
	for _, f := range []folder{inbox, sent} {
		found, err := m.scanFolder(ctx, f, stillThere)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, unavailable(err)
		}
		entries = append(entries, found...)
	}
	m.cache = stillThere
	slices.SortFunc(entries, newestFirst)
	assignThreads(entries)
	return entries, nil
}

func newestFirst(a, b entry) int { return cmp.Or(b.when.Compare(a.when), cmp.Compare(b.ID, a.ID)) }

func (m *Mailbox) scanFolder(ctx context.Context, f folder, stillThere map[string]parsedFile) ([]entry, error) {
	// A root does not follow a symbolic link out of the folder.
	root, err := os.OpenRoot(m.path(f))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	files, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, err
	}

	var entries []entry
	taken := map[string]bool{}
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name := file.Name()
		if kind := strings.ToLower(path.Ext(name)); kind != extension {
			if slices.Contains(otherMailKinds, kind) {
				e := entry{problem: errOtherKind, folder: f, fileName: name, idWithExtension: f.id(name)}
				e.ID = e.idWithExtension
				entries = append(entries, e)
			}
			continue
		}
		key := path.Join(string(f), name)
		parsed := parseFile(root, name, m.cache[key])
		stillThere[key] = parsed

		e := entry{Message: parsed.message, problem: parsed.problem, folder: f, fileName: name, idWithExtension: f.id(name)}
		e.when, e.Sent = cmp.Or(e.Date, parsed.modified), f == sent
		e.ID = f.id(name[:len(name)-len(extension)])
		// The extension stays where it alone tells two files apart, as with a.EML and a.eml.
		if taken[e.ID] || len(name) == len(extension) {
			e.ID = e.idWithExtension
		}
		taken[e.ID] = true
		entries = append(entries, e)
	}
	return entries, nil
}

// id marks a sent message with a slash, which no file name in the inbox can hold.
func (f folder) id(name string) string {
	name = strings.ToValidUTF8(name, "\ufffd")
	if f == sent {
		return "sent/" + name
	}
	return name
}

// parseFile leaves the time unset after a failure to read, so that the next scan tries again.
func parseFile(root *os.Root, name string, cached parsedFile) parsedFile {
	info, err := root.Stat(name)
	if err != nil {
		return parsedFile{problem: err}
	}
	if !info.Mode().IsRegular() {
		return parsedFile{problem: errors.New("not a regular file")}
	}
	if info.Size() == cached.size && info.ModTime().Equal(cached.modified) {
		return cached
	}
	if err := email.CheckSize(info.Size()); err != nil {
		return parsedFile{problem: err}
	}
	raw, err := root.ReadFile(name)
	if err != nil {
		return parsedFile{problem: err}
	}
	message, err := email.Parse(raw)
	return parsedFile{size: info.Size(), modified: info.ModTime(), message: message, problem: err}
}
