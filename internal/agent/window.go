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

// fit leaves out the oldest results until the request fits the window, with an eighth kept for the reply.
// The last turn's results stay, since the model has yet to read them.
func fit(request model.Request, contextTokens int) {
	excess := size(request) - contextTokens*7/8*bytesPerToken
	tools, lastTurn := map[domain.CallID]domain.ToolName{}, 0
	for i, message := range request.Messages {
		if message.Role == model.Assistant {
			lastTurn = i
		}
		for _, call := range message.Calls {
			tools[call.ID] = call.Tool
		}
	}
	for i := 0; i < lastTurn && excess > 0; i++ {
		if message := &request.Messages[i]; rereadable[tools[message.CallID]] && len(message.Text) > len(leftOut) {
			excess -= len(message.Text) - len(leftOut)
			message.Text = leftOut
		}
	}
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
