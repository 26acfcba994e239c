package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"slices"

	"github.com/bep/imagemeta"
)

// maxPages is the most pages in a TIFF, far above what a fax or a scanner's feeder gives.
const maxPages = 2000

// Is says whether content begins as a picture that can be read, whatever its file is called.
func Is(content []byte) (is bool) {
	defer func() { _ = recover() }() // A header that breaks a decoder is none.
	_, _, err := image.DecodeConfig(bytes.NewReader(content))
	return err == nil
}

// Pages returns how many pages a picture has, and whether it is an animation. Only a TIFF has several pages.
// It refuses a file whose header shows that it cannot be read.
func Pages(content []byte) (count int, animated bool, err error) {
	defer orDamaged(&err)
	format, err := checkHeader(content)
	if err != nil {
		return 0, false, err
	}
	if count = max(1, len(tiffPages(content))); count > maxPages {
		return 0, false, fmt.Errorf("the picture has more than %d pages; split it", maxPages)
	}
	// Whether the picture itself is damaged shows when it is decoded.
	described, _ := imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: metadataFormats[format], Sources: imagemeta.CONFIG, Timeout: maxDecodeTime,
	})
	return count, described.ImageConfig.FrameCount > count, nil
}

// turnTo returns a file whose first page is the one wanted, since the decoder for TIFF reads only that.
func turnTo(content []byte, number int) ([]byte, error) {
	if number == 1 {
		return content, nil
	}
	pages := tiffPages(content)
	if number < 1 || number > len(pages) {
		return nil, fmt.Errorf("it has no page %d; its last is %d", number, max(1, len(pages)))
	}
	return slices.Concat(content[:4], pages[number-1], content[8:]), nil
}

// tiffPages returns the four bytes that point to each page of a TIFF. Each page's list of entries ends with those for the next.
func tiffPages(content []byte) (pointers [][]byte) {
	const entryBytes = 12
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(content, []byte("II*\x00")):
		order = binary.LittleEndian
	case bytes.HasPrefix(content, []byte("MM\x00*")):
		order = binary.BigEndian
	default:
		return nil
	}
	seen := map[int64]bool{0: true}
	for at, size := int64(4), int64(len(content)); at+4 <= size && len(pointers) <= maxPages; {
		page := int64(order.Uint32(content[at:]))
		if seen[page] {
			break
		}
		// A page past the end of a cut file is counted, so that it is reported as damaged.
		if pointers, seen[page] = append(pointers, content[at:at+4]), true; page+2 > size {
			break
		}
		at = page + 2 + entryBytes*int64(order.Uint16(content[page:]))
	}
	return pointers
}
