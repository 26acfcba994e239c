// Package archive opens the ZIP packages that Office and OpenDocument files are, and lists plain ZIP files. A small
// package can unpack to something huge, so everything is read under the limits below. Open a package, find a part by
// its name or through its relationships, and read it as a stream of XML tokens. Every error names its cause and is safe
// to show.
package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// MaxEntries is the most files in a ZIP file or an Office file.
	MaxEntries = 20_000
	// MaxUnpackedBytes is the most that may be unpacked from an Office file. A part that is never read does not count, and one that is read twice
	// counts twice.
	MaxUnpackedBytes = 256 << 20
	// MaxDepth is how deep its XML may be nested.
	MaxDepth = 256
	// MaxTime is how long reading an Office file may take.
	MaxTime = 30 * time.Second
)

// The causes for which a file is refused.
var (
	ErrEncrypted    = errors.New("it is encrypted; save a copy without a password")
	ErrOldFormat    = errors.New("it is in the old binary format of Office, whatever its name says; save it as .docx, .xlsx, .pptx or PDF")
	ErrNotPackage   = errors.New("it is empty, damaged, or not the kind of file that its name says; open it and save it again")
	ErrDamaged      = errors.New("it is damaged or cut short; open it and save it again")
	ErrTooManyFiles = fmt.Errorf("it holds more than %d files; split it", MaxEntries)
	ErrTooLarge     = fmt.Errorf("it unpacks to more than %d MiB; split it", MaxUnpackedBytes>>20)
	ErrTooDeep      = fmt.Errorf("its XML is nested more than %d deep; save it as PDF", MaxDepth)
	ErrTooSlow      = fmt.Errorf("it takes more than %.0f seconds to read; split it", MaxTime.Seconds())
)

const (
	// oleSignature begins both an old binary Office file and an encrypted new one.
	oleSignature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	// encryptedStream is the name, in UTF-16, of the stream that holds an encrypted package.
	encryptedStream = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"
	// encryptedFlag is the bit of a ZIP entry's flags that says that it needs a password.
	encryptedFlag = 1
)

// Package is an open Office or OpenDocument file. It is for one goroutine.
type Package struct {
	parts    map[string]*zip.File
	room     uint64
	deadline time.Time
}

// Open opens a package, and refuses one that is encrypted.
func Open(content []byte) (*Package, error) {
	if bytes.HasPrefix(content, []byte(oleSignature)) {
		if bytes.Contains(content, []byte(encryptedStream)) {
			return nil, ErrEncrypted
		}
		return nil, ErrOldFormat
	}
	files, err := entries(content)
	if err != nil {
		return nil, err
	}
	p := &Package{parts: make(map[string]*zip.File, len(files)), room: MaxUnpackedBytes, deadline: time.Now().Add(MaxTime)}
	for _, file := range files {
		if file.Flags&encryptedFlag != 0 {
			return nil, ErrEncrypted
		}
		p.parts[partKey(file.Name)] = file
	}
	if err := p.checkManifest(); err != nil {
		return nil, err
	}
	return p, nil
}

func entries(content []byte) ([]*zip.File, error) {
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	switch {
	case err != nil && bytes.HasPrefix(content, []byte("PK")):
		return nil, ErrDamaged
	case err != nil:
		return nil, ErrNotPackage
	case len(reader.File) > MaxEntries:
		return nil, ErrTooManyFiles
	}
	return reader.File, nil
}

// checkManifest finds an encrypted OpenDocument file, which is an ordinary ZIP whose manifest says so.
func (p *Package) checkManifest() error {
	const name = "META-INF/manifest.xml"
	if !p.Has(name) {
		return nil
	}
	var manifest struct {
		Encryption *struct{} `xml:"file-entry>encryption-data"`
	}
	if err := p.Decode(name, &manifest); err != nil {
		return err
	}
	if manifest.Encryption != nil {
		return ErrEncrypted
	}
	return nil
}

// partKey ignores what Office ignores in a part's name: its case, a leading slash, and which way its slashes lean.
func partKey(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

// Has reports whether the package holds a part.
func (p *Package) Has(name string) bool { return p.parts[partKey(name)] != nil }

// unpack charges the size that a file states before reading any of it, so that one that is too large is refused at once.
// A false size gains nothing: archive/zip fails as soon as it has read more.
func (p *Package) unpack(file *zip.File) (io.Reader, error) {
	if file == nil {
		return nil, ErrDamaged
	}
	if file.UncompressedSize64 > p.room {
		return nil, ErrTooLarge
	}
	p.room -= file.UncompressedSize64
	part, err := file.Open()
	if err != nil {
		return nil, ErrDamaged
	}
	return part, nil
}
