package email

import (
	"cmp"
	"fmt"
	"mime"
	"path"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"github.com/countersign/countersign/domain"
)

const (
	// maxDepth is how many attached mails may be inside one another.
	maxDepth = 10
	// maxNestedBytes is the size of all attached mails together, where one inside another counts again.
	maxNestedBytes = 3 * MaxSize
)

// allowance is shared by a mail and all the mails inside it.
type allowance struct {
	files, bytes, depth int
	// warnings say which of these have run out.
	warnings
}

// AttachmentContent returns the bytes of the attachment that Parse lists with this hash, as they were sent.
func AttachmentContent(raw []byte, hash domain.Digest) ([]byte, error) {
	message, contents, err := parse(raw, &allowance{files: maxParts, bytes: maxNestedBytes})
	if err != nil {
		return nil, err
	}
	for i, file := range message.Attachments {
		if file.SHA256 == hash {
			return contents[i], nil
		}
	}
	return nil, domain.Errorf(domain.CodeNotFound, "the message no longer has that attachment")
}

// attach lists a part as a file, and returns the name that it got.
func (w *walk) attach(part *enmime.Part) string {
	mediaType := cmp.Or(part.ContentType, "text/plain")
	if charset := parametersOf(part)["charset"]; charset != "" && !strings.EqualFold(charset, "utf-8") {
		mediaType = cmp.Or(mime.FormatMediaType(mediaType, map[string]string{"charset": charset}), mediaType)
	}
	name := w.freeName(cmp.Or(shortName(oneLine(part.FileName)), "attachment"))
	if w.left.files--; w.left.files < 0 {
		w.left.warn("Only the first 1,000 of its files are listed.")
		return name
	}
	w.list(AttachmentInfo{Name: name, MediaType: domain.Excerpt(oneLine(mediaType), maxNameLength), Size: len(part.Content), SHA256: domain.DigestOf(part.Content)}, part.Content)
	return name
}

func (w *walk) list(file AttachmentInfo, content []byte) {
	w.files, w.contents = append(w.files, file), append(w.contents, content)
}

// openMail reads an attached mail, and lists its files under its name.
func (w *walk) openMail(name string, raw []byte) (Message, bool) {
	if w.left.bytes -= len(raw); w.left.bytes < 0 || w.left.depth >= maxDepth {
		w.left.warn("Mails are attached inside one another past the limit. The files of the innermost are not listed.")
		return Message{}, false
	}
	w.left.depth++
	inner, contents, err := parse(raw, w.left)
	w.left.depth--
	if err != nil {
		w.warn(fmt.Sprintf("The attached mail %q cannot be read: %v.", name, err))
		return Message{}, false
	}
	for i, file := range inner.Attachments {
		file.Name, file.Within = w.freeName(name+"/"+file.Name), name+"/"+file.Within
		w.list(file, contents[i])
	}
	return inner, true
}

// maxNameLength is about what a file system allows.
const maxNameLength = 250

// shortName keeps the extension of a name that it cuts.
func shortName(name string) string {
	extension := path.Ext(name)
	return domain.Excerpt(strings.TrimSuffix(name, extension), maxNameLength) + domain.Excerpt(extension, maxNameLength)
}

// freeName numbers a repeated name before its extension, which still has to say what kind of file it is.
func (w *walk) freeName(wanted string) string {
	name, extension := wanted, path.Ext(wanted)
	for w.taken[name] > 0 {
		w.taken[wanted]++
		name = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(wanted, extension), w.taken[wanted], extension)
	}
	w.taken[name]++
	return name
}
