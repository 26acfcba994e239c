package email

import (
	"cmp"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"github.com/countersign/countersign/domain"
)

// AttachmentContent returns the attachment of a raw mail that Parse lists with this hash.
func AttachmentContent(raw []byte, hash domain.Digest) ([]byte, error) {
	envelope, err := readEnvelope(raw)
	if err != nil {
		return nil, err
	}
	for _, part := range envelope.Root.DepthMatchAll(isAttachment) {
		if domain.DigestOf(part.Content) == hash {
			return part.Content, nil
		}
	}
	return nil, domain.Errorf(domain.CodeNotFound, "the message no longer has that attachment")
}

func listAttachments(envelope *enmime.Envelope) []AttachmentInfo {
	var files []AttachmentInfo
	taken := map[string]bool{}
	for _, part := range envelope.Root.DepthMatchAll(isAttachment) {
		name := freeName(cmp.Or(shortName(oneLine(part.FileName)), "attachment"), taken)
		taken[name] = true
		files = append(files, AttachmentInfo{Name: name, MediaType: domain.Excerpt(mediaTypeOf(part), maxNameLength), Size: len(part.Content), SHA256: domain.DigestOf(part.Content)})
	}
	return files
}

// maxNameLength is about what a file system allows.
const maxNameLength = 250

// shortName keeps the extension of a name that it cuts.
func shortName(name string) string {
	extension := path.Ext(name)
	return domain.Excerpt(strings.TrimSuffix(name, extension), maxNameLength) + domain.Excerpt(extension, maxNameLength)
}

// freeName numbers a repeated name before its extension, which still has to say what kind of file it is.
func freeName(name string, taken map[string]bool) string {
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for number := 2; taken[name]; number++ {
		name = fmt.Sprintf("%s (%d)%s", stem, number, extension)
	}
	return name
}

// mediaTypeOf keeps a charset only where it still applies: the parser has turned text parts into UTF-8.
func mediaTypeOf(part *enmime.Part) string {
	if part.Charset == "" || part.TextContent() {
		return oneLine(part.ContentType)
	}
	return oneLine(mime.FormatMediaType(part.ContentType, map[string]string{"charset": part.Charset}))
}

func isAttachment(part *enmime.Part) bool {
	if strings.HasPrefix(part.ContentType, "multipart/") {
		return false
	}
	isBody := slices.Contains([]string{"", "text/plain", "text/html"}, part.ContentType)
	return !isBody || part.Disposition == "attachment" || part.FileName != ""
}
