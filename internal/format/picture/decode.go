package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // It registers its format with package image.
	"io"
	"sync"
	"time"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp" // Each of these registers its format with package image.
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

const (
	// maxPhotoPixels is the most pixels in a JPEG as cameras write it, which takes two or three bytes of memory for a pixel.
	maxPhotoPixels = 110_000_000
	// maxPixels is the most pixels in any other picture, which takes several times as much. An A4 page at 600 dpi has 35 million.
	maxPixels = 40_000_000
	// maxSourceEdge is the most pixels on a side of a picture that is read.
	maxSourceEdge = 65_535
	// maxDecodeTime is how long reading a picture may take.
	maxDecodeTime = 20 * time.Second
)

var (
	errFormat  = errors.New("its content is not PNG, JPEG, GIF, WebP, BMP or TIFF; save it as JPEG or PNG (for an iPhone's HEIC, set the camera's format to Most Compatible)")
	errDamaged = errors.New("the picture is damaged, or is a rare variant of its format; save it again as JPEG or PNG")
	errSlow    = fmt.Errorf("the picture takes more than %s to read; save it again as JPEG or PNG", maxDecodeTime)
)

// oneAtATime keeps many pictures at once from multiplying the memory that the largest takes.
var oneAtATime sync.Mutex

// original is a decoded picture, as its file stores it.
type original struct {
	pixels      image.Image
	format      string
	orientation orientation
}

func decode(content []byte) (_ original, err error) {
	defer orDamaged(&err)
	format, err := checkHeader(content)
	if err != nil {
		return original{}, err
	}
	deadline := time.Now().Add(maxDecodeTime)
	pixels, _, err := image.Decode(timedReader{bytes.NewReader(content), deadline})
	switch {
	case err != nil && time.Now().After(deadline):
		return original{}, errSlow
	case err != nil || pixels.Bounds().Empty():
		return original{}, errDamaged
	}
	return original{pixels, format, orientationOf(content, format)}, nil
}

// orDamaged is deferred, to turn a decoder's panic into an error.
func orDamaged(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
}

// checkHeader returns a picture's format, and refuses one that is too large before any memory goes to it.
func checkHeader(content []byte) (string, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(content))
	if errors.Is(err, image.ErrFormat) {
		return "", errFormat
	}
	if err != nil {
		return "", errDamaged
	}
	limit := maxPixels
	if format == "jpeg" && isBaseline(content) {
		limit = maxPhotoPixels
	}
	if max(header.Width, header.Height) > maxSourceEdge || header.Width*header.Height > limit {
		return "", fmt.Errorf("the picture has %d by %d pixels, and the most is %d million, or %d on a side; save a smaller copy",
			header.Width, header.Height, limit/1_000_000, maxSourceEdge)
	}
	return format, nil
}

// isBaseline says whether a JPEG's segments lead to a baseline frame. A progressive one takes five times the memory.
func isBaseline(jpeg []byte) bool {
	const baselineFrame, progressiveFrame = 0xc0, 0xc2
	for at := 2; at+4 <= len(jpeg) && jpeg[at] == 0xff; at += 2 + int(binary.BigEndian.Uint16(jpeg[at+2:])) {
		marker := jpeg[at+1]
		hasNoLength := marker == 0xff || 0xd0 <= marker && marker <= 0xd9
		if marker <= progressiveFrame || hasNoLength {
			return marker == baselineFrame
		}
	}
	return false
}

// timedReader stops a decoder at a deadline. A small progressive JPEG can ask for any number of passes over its pixels.
type timedReader struct {
	io.Reader
	deadline time.Time
}

func (r timedReader) Read(into []byte) (int, error) {
	if time.Now().After(r.deadline) {
		return 0, errSlow
	}
	return r.Reader.Read(into)
}

// orientation is EXIF's number, from 1 to 8, for how a camera was held.
type orientation uint16

var metadataFormats = map[string]imagemeta.ImageFormat{
	"gif": imagemeta.GIF, "jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
}

func orientationOf(content []byte, format string) orientation {
	found := orientation(1)
	// Viewers show a picture with no EXIF, or with damaged EXIF, as it is stored.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: metadataFormats[format], Sources: imagemeta.EXIF, Timeout: maxDecodeTime,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && tag.Tag == "Orientation" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			if number, ok := tag.Value.(uint16); ok && 1 <= number && number <= 8 {
				found = orientation(number)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found
}

// upright returns stored pixels as a viewer shows them.
func (o orientation) upright(stored *image.RGBA) *image.RGBA {
	if o == 1 {
		return stored
	}
	swapped, mirrored, flipped := o >= 5, o == 2 || o == 3 || o == 6 || o == 7, o == 3 || o == 4 || o == 7 || o == 8
	size := stored.Rect.Size()
	if swapped {
		size = image.Pt(size.Y, size.X)
	}
	shown := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			from := image.Pt(x, y)
			if mirrored {
				from.X = size.X - 1 - x
			}
			if flipped {
				from.Y = size.Y - 1 - y
			}
			if swapped {
				from = image.Pt(from.Y, from.X)
			}
			shown.SetRGBA(x, y, stored.RGBAAt(from.X, from.Y))
		}
	}
	return shown
}
