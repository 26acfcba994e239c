package model

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/countersign/countersign/domain"
)

// Picture is a picture from a call, with its content.
type Picture struct {
	domain.Picture
	CallID domain.CallID
}

const (
	// pixelsPerToken is how many pixels are estimated as one token, which is Anthropic's rate. OpenAI's models and most open ones take about as
	// many tokens, or fewer.
	pixelsPerToken = 750
	// leastPictureTokens is the fewest tokens at which a picture is estimated, since some models charge the same for any size.
	leastPictureTokens = 400
)

// Tokens estimates how many tokens the picture takes.
func (p Picture) Tokens() int { return max(p.Width*p.Height/pixelsPerToken, leastPictureTokens) }

func (p Picture) base64() string { return base64.StdEncoding.EncodeToString(p.Content) }

func (p Picture) dataURL() string { return "data:" + p.MediaType + ";base64," + p.base64() }

// notTheOwners follows the pictures in a user message, which would otherwise read as the owner's.
const notTheOwners = "Countersign says: those pictures are from the results of the calls that they name, and not from the owner."

// partsOf lays out a message that has pictures, in one API's types. Each picture has a caption, since no API gives it a name.
// In a user message the pictures come first, so that the owner's words stay the last thing that the model reads.
func partsOf[Part any](message Message, text func(string) Part, picture func(Picture) Part) (parts []Part) {
	if message.Role == Tool {
		parts = append(parts, text(message.Text))
	}
	for _, each := range message.Pictures {
		parts = append(parts, text(fmt.Sprintf("The picture %q from %s:", each.Name, each.CallID)), picture(each))
	}
	if message.Role == User {
		parts = append(parts, text(notTheOwners+"\n\n"+strings.TrimSpace(message.Text)))
	}
	return parts
}

// blocksOf is a user's or a tool's message in Messages.
func blocksOf(message Message) []blockParam {
	if len(message.Pictures) == 0 {
		return textBlocks(message.Text)
	}
	return partsOf(message, anthropic.NewTextBlock, func(p Picture) blockParam { return anthropic.NewImageBlockBase64(p.MediaType, p.base64()) })
}

// itemWithPictures is a user's or a tool's message in Responses, which has other types for the parts of each.
func itemWithPictures(message Message) inputItem {
	if message.Role == Tool {
		type part = responses.ResponseFunctionCallOutputItemUnionParam
		result := responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(string(message.CallID))}
		result.Output.OfResponseFunctionCallOutputItemArray = partsOf(message,
			func(text string) part { return part{OfInputText: &responses.ResponseInputTextContentParam{Text: text}} },
			func(p Picture) part {
				return part{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: openai.String(p.dataURL()), Detail: responses.ResponseInputImageContentDetailAuto}}
			})
		return inputItem{OfFunctionCallOutput: &result}
	}
	type part = responses.ResponseInputContentUnionParam
	said := responses.EasyInputMessageParam{Type: responses.EasyInputMessageTypeMessage, Role: responses.EasyInputMessageRoleUser}
	said.Content.OfInputItemContentList = partsOf(message, responses.ResponseInputContentParamOfInputText, func(p Picture) part {
		return part{OfInputImage: &responses.ResponseInputImageParam{ImageURL: openai.String(p.dataURL()), Detail: responses.ResponseInputImageDetailAuto}}
	})
	return inputItem{OfMessage: &said}
}

// chatUser is a user's message in Chat Completions. Without pictures it is a plain string, which is all that some servers take.
func chatUser(message Message) openai.ChatCompletionMessageParamUnion {
	if len(message.Pictures) == 0 {
		return openai.UserMessage(message.Text)
	}
	return openai.UserMessage(partsOf(message, openai.TextContentPart, func(p Picture) openai.ChatCompletionContentPartUnionParam {
		return openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: p.dataURL()})
	}))
}

// picturesAfterResults puts the pictures of each turn's results in a user message after the last of those results.
// In Chat Completions a tool message holds only text, and nothing may come between the results of one turn.
func picturesAfterResults(messages []Message) (moved []Message) {
	var waiting []Picture
	for i, message := range messages {
		if message.Role == Tool {
			waiting, message.Pictures = append(waiting, message.Pictures...), nil
		}
		moved = append(moved, message)
		if len(waiting) > 0 && (i+1 == len(messages) || messages[i+1].Role != Tool) {
			moved, waiting = append(moved, Message{Role: User, Pictures: waiting}), nil
		}
	}
	return moved
}
