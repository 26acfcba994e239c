package agent

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
)

// maxShown is the most pictures in one request to a model. Older ones are left out first.
//
// maxShown bounds the pictures in one request. At their largest, this many stay within Anthropic's 32 MB.
// A server that takes fewer says so by refusing the request.
const maxShown = 20

// One of these ends each result that has pictures, so that the model never has to guess why it does not see one.
const (
	shownNote = "[Its pictures come with it. Later turns may leave them out, so write down in your reply what you need from them. " +
		"If no picture reaches you, tell the owner that you could not see it, and do not guess what it shows.]"
	leftOutNote = "[Its pictures from number %[2]d on are not shown here. To look at them, call result_read with call_id %[1]s and picture %[2]d. Do not guess.]"
	noRoomNote  = "[Your window has no room for its pictures from number %[2]d on. Call only result_read, with call_id %[1]s and picture %[2]d. " +
		"If that does not show them, tell the owner that this model's window is too small for them. Do not guess what they show.]"
	refusedNote = "[You cannot see its pictures, because your server refused them. Do not guess what they show. " +
		"Tell the owner which ones you could not see, and that they may need a model that can see pictures.]"
	blindNote = "[You cannot see its pictures, because this model takes only text. Do not guess what they show. " +
		"Tell the owner which ones you could not see, and that they need a model that can see pictures.]"
)

// pictureBytes is what a picture counts as in the size of a request: as much text as would take the same tokens.
func pictureBytes(picture model.Picture) int {
	return 2*framing + len(picture.Name) + picture.Tokens()*bytesPerToken
}

// gallery decides which pictures one request holds: those from one message on, in order, until there is no more room.
type gallery struct {
	domain.Sight
	// from is the number of that message. Room is in bytes.
	from, room int
	// count and bytes are what has been taken so far. Once it is full, no later picture goes in ahead of an earlier one.
	count, bytes int
	full         bool
}

// galleryFor keeps the pictures of the last request while the new ones fit beside them. When they do not, it leaves out
// all but the last turn's, so that what was sent changes seldom and the provider's cache stays warm.
func (s source) galleryFor(spec domain.ModelSpec, room int) gallery {
	empty := gallery{Sight: s.sights[spec.Name], from: s.run.Progress.Meter.PicturesFrom, room: room}
	empty.Blind = empty.Blind || spec.Vision != nil && !*spec.Vision
	trial, turn, lastTurn := empty, 0, 0
	for _, message := range s.transcript {
		if message.Role == domain.MessageAssistant {
			turn = message.Number
		} else if len(message.Pictures) > 0 {
			lastTurn = turn
			trial.take(message)
		}
	}
	if trial.full {
		empty.from = lastTurn
	}
	return empty
}

// take returns those of a message's pictures that the request shows, and what the model is told about them.
func (g *gallery) take(message domain.Message) (shown []model.Picture, note string) {
	switch {
	case len(message.Pictures) == 0:
		return nil, ""
	case g.Blind:
		return nil, blindNote
	case slices.ContainsFunc(g.Refused, func(r domain.Range) bool { return r.From <= message.Number && message.Number <= r.To }):
		return nil, refusedNote
	case message.Number < g.from:
		return nil, fmt.Sprintf(leftOutNote, message.CallID, 1)
	}
	for i, named := range message.Pictures {
		picture := model.Picture{Picture: named, CallID: message.CallID}
		if g.full = g.full || g.count == cmp.Or(g.Limit, maxShown) || g.bytes+pictureBytes(picture) > g.room; g.full {
			if g.count == 0 {
				return nil, fmt.Sprintf(noRoomNote, message.CallID, 1)
			}
			return shown, strings.TrimSpace(note + "\n" + fmt.Sprintf(leftOutNote, message.CallID, i+1))
		}
		g.count, g.bytes = g.count+1, g.bytes+pictureBytes(picture)
		shown, note = append(shown, picture), shownNote
	}
	return shown, note
}

// loadPictures returns the request with the bytes of its pictures, which the transcript only names.
func (a *Agent) loadPictures(ctx context.Context, owner domain.Owner, request model.Request) (_ model.Request, err error) {
	request.Messages = slices.Clone(request.Messages)
	for m, message := range request.Messages {
		pictures := slices.Clone(message.Pictures)
		for i := range pictures {
			if pictures[i].Content, err = a.Store.RunFile(ctx, owner, pictures[i].SHA256); err != nil {
				return request, err
			}
		}
		request.Messages[m].Pictures = pictures
	}
	return request, nil
}

// aboutPictures matches the errors that blame a picture. Some local servers give them the status 500.
var aboutPictures = regexp.MustCompile(`(?i)image|\bvision\b|multi-?modal|mmproj`)

// patientAttempts is how often a request is made as it is while its server fails with no word on why.
const patientAttempts = 2

// mayBePictures reports whether a failure could go away with the pictures, though it does not name them.
func (r *routing) mayBePictures(cause *domain.Error) bool {
	unexplained := cause.Code == domain.CodeBadReply || strings.Contains(cause.Message, "answered 500")
	return cause.Code == domain.CodeRefused || unexplained && r.work.Lease.Fence > patientAttempts
}

// showFewer halves the pictures of the next request. When a single one is refused, it gives up on those read so far,
// and later ones get their own try. The run keeps this only if a request then gets through, so a wrong key blinds no model.
func (r *routing) showFewer() (change string) {
	sent, sight := r.route.Projection, r.source.sights[r.spec.Name]
	if sent.Pictures > 1 {
		sight.Limit, change = sent.Pictures/2, "with fewer pictures"
	} else {
		sight.Refused, change = append(slices.Clip(sight.Refused), domain.Range{From: r.firstShown(), To: sent.Included.To}), "without the pictures"
		sight.Limit = r.source.run.Progress.Sights[r.spec.Name].Limit // Their number was not the cause.
	}
	r.source.sights[r.spec.Name] = sight
	return change
}

// firstShown returns the number of the first message whose pictures the request holds.
func (r *routing) firstShown() int {
	first := r.request.Messages[slices.IndexFunc(r.request.Messages, func(m model.Message) bool { return len(m.Pictures) > 0 })].Pictures[0]
	return r.source.transcript[slices.IndexFunc(r.source.transcript, func(m domain.Message) bool { return m.CallID == first.CallID && len(m.Pictures) > 0 })].Number
}

const (
	// Models that can call tools count at least leastCounted tokens for a picture of largePicture pixels or more.
	largePicture = 500 * 500
	leastCounted = 200
)

// droppedPictures reports whether a server that counts its input has counted too little since the last turn to have read the new pictures.
func (s source) droppedPictures(spec domain.ModelSpec, request model.Request, usage domain.ModelUsage) bool {
	least, added := s.leastSinceLastTurn(spec, request)
	large := 0
	for _, message := range added {
		for _, picture := range message.Pictures {
			if picture.Width*picture.Height >= largePicture {
				large++
			}
		}
	}
	counted := usage.Tokens() - usage.Output
	return large > 0 && counted > max(s.run.Progress.Meter.Tokens, words(request.Messages)) && counted < least+large*leastCounted
}
