package archive

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTokenBytes is the size of one tag or one stretch of text in that XML, which is held in memory whole.
const maxTokenBytes = 20 << 20

// maxRelationshipBytes is the size of one part's list of links, which is held in memory whole. It allows 100,000 links.
const maxRelationshipBytes = 32 << 20

var (
	errLongToken    = fmt.Errorf("one piece of its XML is longer than %d MiB; save it as PDF", maxTokenBytes>>20)
	errTooManyLinks = fmt.Errorf("one of its lists of links is longer than %d MiB; split it", maxRelationshipBytes>>20)
)

// XML returns the tokens of a part. A part that is missing is ErrDamaged. The decoder's Token and Skip fail only with
// io.EOF, at the end, or with an error that is safe to show.
func (p *Package) XML(name string) (*xml.Decoder, error) {
	part, err := p.unpack(p.parts[partKey(name)])
	if err != nil {
		return nil, err
	}
	return newDecoder(part, p.deadline), nil
}

// FlatXML is Package.XML for a file that is one XML document and no package, such as a .fodt.
func FlatXML(content []byte) *xml.Decoder {
	return newDecoder(bytes.NewReader(content), time.Now().Add(MaxTime))
}

// Decode reads a whole part into v, as xml.Unmarshal does.
func (p *Package) Decode(name string, v any) error {
	decoder, err := p.XML(name)
	if err != nil {
		return err
	}
	err = decoder.Decode(v)
	for _, limit := range []error{ErrTooDeep, ErrTooSlow, errLongToken} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	if err != nil {
		return ErrDamaged
	}
	return nil
}

// stream stands on both sides of a decoder, so that it sees the bytes that go in and the tokens that come out.
type stream struct {
	source   io.Reader
	decoder  *xml.Decoder
	deadline time.Time
	depth    int
	// pending counts the bytes read since the last token.
	pending int
}

func newDecoder(source io.Reader, deadline time.Time) *xml.Decoder {
	s := &stream{source: transform.NewReader(source, unicode.BOMOverride(transform.Nop)), deadline: deadline}
	s.decoder = xml.NewDecoder(s)
	s.decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // Its byte order mark has already turned it into UTF-8.
		}
		return charset.NewReaderLabel(label, input)
	}
	return xml.NewTokenDecoder(s)
}

func (s *stream) Read(buffer []byte) (int, error) {
	if s.pending > maxTokenBytes {
		return 0, errLongToken
	}
	if time.Now().After(s.deadline) {
		return 0, ErrTooSlow
	}
	count, err := s.source.Read(buffer)
	s.pending += count
	return count, err
}

func (s *stream) Token() (xml.Token, error) {
	token, err := s.decoder.Token()
	if errors.Is(err, io.EOF) || errors.Is(err, errLongToken) || errors.Is(err, ErrTooSlow) {
		return nil, err
	}
	if err != nil {
		return nil, ErrDamaged
	}
	s.pending = 0
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > MaxDepth {
			return nil, ErrTooDeep
		}
	case xml.EndElement:
		s.depth--
	}
	return token, nil
}

// Relationship leads from one part of an Office file to another, or to an address outside it.
type Relationship struct {
	ID string
	// Kind is the last word of the relationship's type, such as "officeDocument" or "worksheet". The Strict and the
	// usual form of Office files differ only in what comes before it.
	Kind string
	// Target is the name of a part, or the address as it was written if the relationship is External.
	Target   string
	External bool
}

// Relationships returns those of a part, which may have none. The part "" is the package itself, whose relationship
// of the kind "officeDocument" leads to the main part.
func (p *Package) Relationships(part string) ([]Relationship, error) {
	folder, file := path.Split(part)
	name := folder + "_rels/" + file + ".rels"
	if !p.Has(name) {
		return nil, nil
	}
	if p.parts[partKey(name)].UncompressedSize64 > maxRelationshipBytes {
		return nil, errTooManyLinks
	}
	var list struct {
		Relationship []struct {
			ID         string `xml:"Id,attr"`
			Type       string `xml:",attr"`
			Target     string `xml:",attr"`
			TargetMode string `xml:",attr"`
		}
	}
	if err := p.Decode(name, &list); err != nil {
		return nil, err
	}
	relationships := make([]Relationship, len(list.Relationship))
	for i, r := range list.Relationship {
		relationships[i] = Relationship{ID: r.ID, Kind: path.Base(r.Type), Target: r.Target, External: r.TargetMode == "External"}
		if !relationships[i].External {
			relationships[i].Target = p.resolve(folder, r.Target)
		}
	}
	return relationships, nil
}

func (p *Package) resolve(folder, target string) string {
	target = strings.ReplaceAll(target, `\`, "/")
	if strings.HasPrefix(target, "/") {
		folder = ""
	}
	name := path.Join("/", folder, target)[1:]
	if unescaped, err := url.PathUnescape(name); err == nil && !p.Has(name) {
		return unescaped
	}
	return name
}
