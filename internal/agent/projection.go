package agent

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/model"
)

const (
	// bytesPerToken is how many bytes are estimated as one token. That errs on the safe side for English prose, JSON and CJK text alike.
	bytesPerToken = 3
	// framing stands for what a provider adds around each message and tool.
	framing = 32
	// shortestResult is the least to which a result is cut.
	shortestResult  = 200
	outcomesHeading = "Countersign reports the outcomes of calls that were pending:"
)

// project returns what fits the model's window. Each request begins with the whole of the one before, so that the
// provider's cache stays warm and Claude's thinking stays valid. When all does not fit, it leaves out the oldest turns,
// and well more than it must, so that this is rare. If the last turn alone is too much, it cuts that turn's results shorter, and shows fewer of their pictures.
func (s source) project(spec domain.ModelSpec) (request model.Request, projection domain.Projection, fits bool) {
	s = s.withToolsFor(spec)
	room := s.room(spec)
	longest := s.usualRoom(spec) / 4
	request, projection = s.compose(spec, 0, longest)
	if projection.Bytes <= room {
		return request, projection, true
	}
	turns := s.turnStarts()
	// Leaving out more never makes it larger, so the first that fits can be searched for.
	first := sort.Search(max(len(turns)-1, 0), func(i int) bool {
		_, trial := s.compose(spec, turns[i], longest)
		return trial.Bytes <= room*2/3
	})
	for ; longest >= shortestResult && len(turns) > 0; longest /= 2 {
		if request, projection = s.compose(spec, turns[first], longest); projection.Bytes <= room {
			return request, projection, true
		}
	}
	return request, projection, false
}

// room is in bytes. Text that the model found denser than we assume, such as base64, makes it smaller.
func (s source) room(spec domain.ModelSpec) int {
	density := float64(bytesPerToken)
	if meter := s.run.Progress.Meter; meter.Model == spec.Name && meter.Tokens > 0 {
		density = max(1, min(density, 0.9*float64(meter.Bytes)/float64(meter.Tokens)))
	}
	return int(float64(s.inputTokens(spec)) * density)
}

// usualRoom is what shares of the window are taken from. Unlike room, it is the same on every turn.
func (s source) usualRoom(spec domain.ModelSpec) int { return s.inputTokens(spec) * bytesPerToken }

func (s source) inputTokens(spec domain.ModelSpec) int {
	tokens := spec.ContextTokens - spec.MaxOutputTokens
	return min(tokens, cmp.Or(s.run.Contract.Context.MaxTokens, tokens))
}

// turnStarts are the places at which the transcript can be cut with every call still answered.
func (s source) turnStarts() (starts []int) {
	for i, message := range s.transcript {
		if message.Role == domain.MessageAssistant {
			starts = append(starts, i)
		}
	}
	return starts
}

func (s source) compose(spec domain.ModelSpec, skip, longest int) (model.Request, domain.Projection) {
	kept, room := s.transcript[skip:], s.usualRoom(spec)
	projection := domain.Projection{Profile: s.run.Contract.Profile, Revision: s.run.Revision, Unoffered: s.unoffered}
	pictures := s.galleryFor(spec, 2*longest)
	if carried := s.run.Progress.Carried; carried > 0 {
		projection.Carried = domain.Range{From: 1, To: carried}
	}
	memory := s.placeMemory(kept, room)
	projection.Memories = withMemoriesOf(kept, memory.seen)
	messages := []model.Message{{Role: model.System, Text: s.system + memory.lasting}, {Role: model.User, Text: s.task + memory.working}}
	if len(kept) > 0 {
		projection.Included = domain.Range{From: kept[0].Number, To: kept[len(kept)-1].Number}
	}
	if from := projection.Included.From; from > 1 {
		// These are the memos that the next turn will read from the store.
		leftOut := slices.DeleteFunc(slices.Concat(s.earlier, s.transcript[:skip]), func(m domain.Message) bool { return !m.Pinned && m.Number < from-recentMemos })
		var summary string
		summary, projection.Memos = summarise(leftOut, room/6)
		projection.LeftOut = domain.Range{From: 1, To: from - 1}
		messages[1].Text += "\n\n" + summary
	}
	for i, message := range kept {
		if text, cut := shorten(message, longest); cut {
			message.Text, projection.Shortened = text, extend(projection.Shortened, message.Number)
		}
		shown, note := pictures.take(message)
		if note != "" {
			message.Text += "\n" + note
		}
		messages = s.appendMessage(messages, spec, message, i > 0 && kept[i-1].Role == domain.MessageOutcome)
		last := &messages[len(messages)-1]
		last.Pictures = append(last.Pictures, shown...)
		if news := memory.before[i+1]; news != "" {
			messages = appendUser(messages, news)
		}
	}
	request := model.Request{Messages: messages, Functions: s.functions}
	projection.Pictures, projection.PicturesFrom, projection.Bytes = pictures.count, pictures.from, size(request)
	return request, projection
}

// shorten cuts a result, and says how to read on. The owner's words are never cut.
func shorten(message domain.Message, longest int) (string, bool) {
	if message.CallID == "" || (message.Memo != nil && message.Memo.Owners) || (len(message.Text) <= longest && message.Whole == 0) {
		return "", false
	}
	start := strings.ToValidUTF8(message.Text[:min(longest, len(message.Text))], "")
	return fmt.Sprintf("%s\n[Cut short, of %d characters. For more: %s with call_id %s, offset %d, length %d.]", start,
		cmp.Or(message.Whole, utf8.RuneCountInString(message.Text)), domain.ToolResultRead, message.CallID,
		utf8.RuneCountInString(start), min(longest/2, extract.TextPageLength)), true
}

func extend(ranges []domain.Range, number int) []domain.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == number-1 {
		ranges[last].To = number
		return ranges
	}
	return append(ranges, domain.Range{From: number, To: number})
}

func (s source) appendMessage(messages []model.Message, spec domain.ModelSpec, message domain.Message, afterOutcome bool) []model.Message {
	text := message.Text
	switch message.Role {
	case domain.MessageAssistant:
		if text == "" && len(message.Calls) == 0 {
			return messages
		}
		if message.Model != spec.Name || message.Number < s.run.Progress.ReasoningFrom {
			message.Native = nil
		}
		return append(messages, model.Message{Role: model.Assistant, Text: text, Calls: s.asSpoken(message.Calls), Native: message.Native})
	case domain.MessageResult:
		return append(messages, model.Message{Role: model.Tool, Text: leanMail(text, s.run.Progress.Introduction.Address), CallID: message.CallID})
	case domain.MessageOwner:
		text = "The owner says: " + text
	case domain.MessageNotice:
		text = "Countersign says: " + text
	case domain.MessageOutcome:
		if !afterOutcome {
			text = outcomesHeading + "\n" + text
		}
	}
	return appendUser(messages, text)
}

// appendUser adds to the last message if that is the user's, since some chat templates refuse two in a row.
func appendUser(messages []model.Message, text string) []model.Message {
	if last := &messages[len(messages)-1]; last.Role == model.User {
		last.Text += "\n\n" + text
		return messages
	}
	return append(messages, model.Message{Role: model.User, Text: text})
}

func size(request model.Request) int {
	bytes := 0
	for _, function := range request.Functions {
		bytes += framing + len(function.Description) + len(function.Schema)
	}
	for _, message := range request.Messages {
		bytes += framing + len(message.Text) + len(message.Native)
		for _, call := range message.Calls {
			bytes += framing + len(call.ID) + len(call.Arguments)
		}
		for _, picture := range message.Pictures {
			bytes += pictureBytes(picture)
		}
	}
	return bytes
}

const summaryHeading = "Countersign says: earlier turns are left out to make room. This is what they held, oldest first. " +
	"Only lines that name the owner are the owner's words. Read a call's result again with result_read."

// summarise stands in for the messages that are left out, with no model involved. It keeps all of the owner's words
// and open decisions. The room goes first to other actions, so that none is proposed twice, then to the rest, newest first.
func summarise(messages []domain.Message, room int) (summary string, memos int) {
	lines := make([]string, len(messages))
	for _, takes := range []func(domain.Message) bool{essential, func(m domain.Message) bool { return m.Pinned }, func(domain.Message) bool { return true }} {
		latest := map[domain.CallID]bool{}
		for i, message := range slices.Backward(messages) {
			if message.Memo == nil || (message.Memo.CallID != "" && latest[message.Memo.CallID]) {
				continue
			}
			latest[message.Memo.CallID] = true
			if lines[i] != "" || !takes(message) {
				continue
			}
			line := memoLine(*message.Memo)
			if !essential(message) {
				if room -= len(line); room < 0 {
					break
				}
			}
			lines[i], memos = line, memos+1
		}
	}
	return summaryHeading + strings.Join(lines, ""), memos
}

func essential(message domain.Message) bool {
	return message.Memo.Owners || message.Memo.Status == domain.CallPending || message.Memo.Status == domain.CallUnknown
}

// memoLine keeps everything but the owner's words to one line, so that a result cannot pass for a line of its own.
func memoLine(memo domain.Memo) string {
	if !memo.Owners {
		memo.Text = strings.Join(strings.Fields(memo.Text), " ")
	}
	if memo.CallID == "" {
		return "\n- " + memo.Text
	}
	return fmt.Sprintf("\n- %s (%s): %s", memo.CallID, memo.Status, memo.Text)
}
