// Package picture makes a picture fit for a model: upright, on white, and no larger than the providers use. It tells
// the format from the content, and always encodes afresh, so that no metadata such as a location reaches a model.
package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
)

const (
	// MaxEdge is the most pixels on a side of a picture that a model is given. Providers scale a larger one down themselves.
	MaxEdge = 1568
	// MaxBytes is the size of a picture that a model is given.
	MaxBytes = 768 << 10
	// MaxStrips is the most overlapping strips into which a long picture is cut.
	MaxStrips = 7
	// overlap is what two strips have in common, so that each line of text is whole in one of them.
	overlap = 80
)

// Picture is a PNG or a JPEG within MaxEdge and MaxBytes.
type Picture struct {
	MediaType     string
	Content       []byte
	Width, Height int
}

// Scale returns a PNG, JPEG, GIF, WebP, BMP or TIFF file as one Picture. Its errors are safe to show.
func Scale(content []byte) (Picture, error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	source, err := decode(content)
	if err != nil {
		return Picture{}, err
	}
	small := resize(source.pixels, wholeScale(source.pixels.Bounds().Size()))
	return encode(source.orientation.upright(small), source.format == "jpeg")
}

// Page is Scale for one of a file's pages, counted from 1, except that it cuts a long picture into strips.
func Page(content []byte, number int) ([]Picture, error) {
	content, err := turnTo(content, number)
	if err != nil {
		return nil, err
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	source, err := decode(content)
	if err != nil {
		return nil, err
	}
	return source.strips()
}

// Strips is Page for pixels that have been drawn.
func Strips(pixels image.Image) ([]Picture, error) {
	return original{pixels: pixels, orientation: 1}.strips()
}

// Fit returns the size to which Strips scales a picture before it cuts it.
func Fit(size image.Point) image.Point { return scaled(size, stripScale(size)) }

func wholeScale(size image.Point) float64 { return min(1, MaxEdge/float64(max(size.X, size.Y))) }

// stripScale keeps a receipt or a screenshot of a whole web page wide enough to read, where one picture would not.
func stripScale(size image.Point) float64 {
	const readableWidth, bearableLoss = 900, 0.7
	longest := MaxStrips*(MaxEdge-overlap) + overlap
	scale := min(1, readableWidth/float64(min(size.X, size.Y)), float64(longest)/float64(max(size.X, size.Y)))
	if wholeScale(size) > bearableLoss*scale {
		return wholeScale(size)
	}
	return scale
}

func scaled(size image.Point, scale float64) image.Point {
	return image.Pt(max(1, int(float64(size.X)*scale+0.5)), max(1, int(float64(size.Y)*scale+0.5)))
}

// strips cuts across the longer side, into parts of one length.
func (o original) strips() ([]Picture, error) {
	var strips []Picture
	whole := o.orientation.upright(resize(o.pixels, stripScale(o.pixels.Bounds().Size())))
	length := max(whole.Rect.Dx(), whole.Rect.Dy()) - overlap
	count := max(1, (length+MaxEdge-overlap-1)/(MaxEdge-overlap))
	for i := range count {
		area, from, to := whole.Rect, i*length/count, (i+1)*length/count+overlap
		if area.Dy() >= area.Dx() {
			area.Min.Y, area.Max.Y = from, to
		} else {
			area.Min.X, area.Max.X = from, to
		}
		strip, err := encode(whole.SubImage(area), o.format == "jpeg")
		if err != nil {
			return nil, err
		}
		strips = append(strips, strip)
	}
	return strips, nil
}

// resize returns a picture on white, at a scale of at most one.
func resize(source image.Image, scale float64) *image.RGBA {
	wanted := image.Rectangle{Max: scaled(source.Bounds().Size(), scale)}
	reduced := reduce(source, int(1/scale))
	if reduced.Rect == wanted {
		return reduced
	}
	resized := image.NewRGBA(wanted)
	draw.CatmullRom.Scale(resized, wanted, reduced, reduced.Rect, draw.Src, nil)
	return resized
}

// reduce puts a picture on white and averages each square of side by side pixels. The library's filter alone
// would take ten times as long for a phone's photo, and more memory than the photo itself.
func reduce(source image.Image, side int) *image.RGBA {
	from := source.Bounds()
	reduced := image.NewRGBA(image.Rect(0, 0, (from.Dx()+side-1)/side, (from.Dy()+side-1)/side))
	line := image.NewRGBA(image.Rect(0, 0, from.Dx(), 1))
	sums := make([][4]int, reduced.Rect.Dx())
	for y := range reduced.Rect.Dy() {
		clear(sums)
		for row := y * side; row < min((y+1)*side, from.Dy()); row++ {
			draw.Draw(line, line.Rect, source, from.Min.Add(image.Pt(0, row)), draw.Src)
			for x := range from.Dx() {
				pixel, sum := line.Pix[4*x:4*x+4], &sums[x/side]
				white := 0xff - int(pixel[3])
				sum[0] += int(pixel[0]) + white
				sum[1] += int(pixel[1]) + white
				sum[2] += int(pixel[2]) + white
				sum[3]++
			}
		}
		for x, sum := range sums {
			copy(reduced.Pix[reduced.PixOffset(x, y):], []byte{byte(sum[0] / sum[3]), byte(sum[1] / sum[3]), byte(sum[2] / sum[3]), 0xff}) //nolint:gosec // An average of bytes is a byte.
		}
	}
	return reduced
}

// encode keeps drawings and text sharp as PNG where that is small enough, and otherwise takes the best JPEG that is.
func encode(pixels image.Image, isPhoto bool) (Picture, error) {
	size := pixels.Bounds().Size()
	var content bytes.Buffer
	if !isPhoto && png.Encode(&content, pixels) == nil && content.Len() <= MaxBytes {
		return Picture{"image/png", content.Bytes(), size.X, size.Y}, nil
	}
	for _, quality := range []int{85, 60, 30, 10} {
		content.Reset()
		if jpeg.Encode(&content, pixels, &jpeg.Options{Quality: quality}) == nil && content.Len() <= MaxBytes {
			return Picture{"image/jpeg", content.Bytes(), size.X, size.Y}, nil
		}
	}
	return Picture{}, fmt.Errorf("the picture does not fit in %d KiB; save a smaller copy", MaxBytes>>10)
}
