package agent

import (
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
)

// bytesPerToken errs on the safe side for English prose, JSON and CJK text alike.
const bytesPerToken = 3

const leftOut = `{"note":"This result was left out to make room. Call the tool again if you need it."}`

// rereadable are the tools whose results the agent can get again. The owner's words and decisions always stay.
var rereadable = map[domain.ToolName]bool{domain.ToolMailSearch: true, domain.ToolMailRead: true, domain.ToolDocumentRead: true}

// fit leaves out results until the request fits the window, with an eighth kept for the reply.
func fit(request model.Request, contextTokens int) {
	excess := size(request) - contextTokens*7/8*bytesPerToken
	for _, result := range dispensable(request.Messages) {
		if excess <= 0 {
			return
		}
		excess -= len(result.Text) - len(leftOut)
		result.Text = leftOut
	}
}

// dispensable lists results in the order in which they go: those that the model has read, oldest first, and then
// the last turn's, from the end. That turn's first stays, so a model that asks for too much at once still gets on.
func dispensable(messages []model.Message) []*model.Message {
	var read, unread []*model.Message
	tools := map[domain.CallID]domain.ToolName{}
	for i, message := range messages {
		if message.Role == model.Assistant {
			read, unread = append(read, unread...), nil
		}
		for _, call := range message.Calls {
			tools[call.ID] = call.Tool
		}
		if rereadable[tools[message.CallID]] && len(message.Text) > len(leftOut) {
			unread = append(unread, &messages[i])
		}
	}
	for i := len(unread) - 1; i > 0; i-- {
		read = append(read, unread[i])
	}
	return read
}

func size(request model.Request) int {
	bytes := 0
	for _, function := range request.Functions {
		bytes += len(function.Description) + len(function.Schema)
	}
	for _, message := range request.Messages {
		bytes += len(message.Text)
		for _, call := range message.Calls {
			bytes += len(call.Arguments)
		}
	}
	return bytes
}
