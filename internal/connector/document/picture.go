package document

import (
	"context"
	"fmt"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/extract"
)

const (
	// enoughPictures is how many pictures end one read of a file. next_offset leads to the rest.
	//
	// enoughPictures ends a part. With the strips of a long last page, it stays within domain.MaxPictures.
	enoughPictures = 4
	// mostDrawn ends a part whose scans are mostly blank.
	mostDrawn = 12
)

// readPage gives one page as a picture, even a blank one.
func readPage(open func() (extract.File, error), number int) (Contents, error) {
	file, err := open()
	if err != nil {
		return Contents{}, err
	}
	pictures, err := extract.Pictures(file, extract.Scan{Page: number})
	return Contents{Text: new(fmt.Sprintf("[Page %d comes as a picture.]", number)), Shown: connector.Shown{Pictures: pictures}}, err
}

// readPart gives the text from an offset, with the pictures of the scans that start in it. If there are more than
// a few, the part ends early, where the next scan starts.
func readPart(ctx context.Context, open func() (extract.File, error), reading extract.Reading, offset int) (Contents, error) {
	page, err := extract.PageOf(reading.Text, offset)
	if err != nil {
		return Contents{}, err
	}
	var shown connector.Shown
	var notes []string
	drawn := 0
	for _, scan := range reading.Scans {
		if scan.Offset < offset || page.NextOffset > 0 && scan.Offset >= page.NextOffset {
			continue
		}
		if drawn >= mostDrawn || len(shown.Pictures) >= enoughPictures {
			page.Text, _ = domain.CutCharacters(page.Text, scan.Offset-offset)
			page.NextOffset = scan.Offset
			notes = append(notes, fmt.Sprintf("[Pictures come a few at a time. Call again with next_offset for page %d and the rest.]", scan.Page))
			break
		}
		file, err := open()
		if err := domain.FirstError(err, ctx.Err()); err != nil {
			return Contents{}, err
		}
		pictures, err := extract.Pictures(file, scan)
		switch drawn++; {
		case err != nil && len(reading.Scans) == 1 && !strings.Contains(reading.Text, "\n"):
			return Contents{}, err // There is nothing else to give.
		case err != nil:
			// A page may have failed at the limit of time, so no more are tried in this call.
			notes, drawn = append(notes, fmt.Sprintf("[Page %d cannot be shown. %s.]", scan.Page, domain.AsError(err).Message)), mostDrawn
		case len(pictures) == 0:
			notes = append(notes, fmt.Sprintf("[Page %d is blank.]", scan.Page))
		}
		shown.Pictures = append(shown.Pictures, pictures...)
	}
	if len(notes) > 0 {
		page.Text = strings.TrimRight(page.Text, "\n") + "\n\n" + strings.Join(notes, "\n")
	}
	return Contents{Text: &page.Text, NextOffset: page.NextOffset, Shown: shown}, nil
}
