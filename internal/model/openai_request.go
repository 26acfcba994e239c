package model

import (
	"encoding/json"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"
)

func (o *OpenAI) params(request Request) (openai.ChatCompletionNewParams, error) {
	params := openai.ChatCompletionNewParams{Model: o.model}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	if limit := int64(request.MaxOutputTokens); limit > 0 && o.official {
		params.MaxCompletionTokens = openai.Int(limit)
	} else if limit > 0 {
		params.MaxTokens = openai.Int(limit)
	}
	for _, message := range joinNeighbours(request.Messages) {
		params.Messages = append(params.Messages, openAIMessage(message))
	}
	for _, function := range request.Functions {
		definition := shared.FunctionDefinitionParam{Name: string(function.Name), Description: openai.String(function.Description)}
		if err := json.Unmarshal(function.Schema, &definition.Parameters); err != nil {
			return params, fmt.Errorf("the schema of %s: %w", function.Name, err)
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
	}
	return params, nil
}

// joinNeighbours makes one message of several from the user or the system, since many chat templates
// demand that roles alternate. The user's words never join a tool's result: they would read as its data.
func joinNeighbours(messages []Message) (joined []Message) {
	for _, message := range messages {
		if last := len(joined) - 1; last >= 0 && joined[last].Role == message.Role && (message.Role == User || message.Role == System) {
			joined[last].Text += "\n\n" + message.Text
		} else {
			joined = append(joined, message)
		}
	}
	return joined
}

func openAIMessage(message Message) openai.ChatCompletionMessageParamUnion {
	switch message.Role {
	case System:
		return openai.SystemMessage(message.Text)
	case User:
		return openai.UserMessage(message.Text)
	case Tool:
		return openai.ToolMessage(message.Text, string(message.CallID))
	default:
		return openai.ChatCompletionMessageParamUnion{OfAssistant: openAIAssistant(message)}
	}
}

func openAIAssistant(message Message) *openai.ChatCompletionAssistantMessageParam {
	var native openAINative
	_ = json.Unmarshal(message.Native, &native) // There may be none, or another provider's if the entry was changed.
	var assistant openai.ChatCompletionAssistantMessageParam
	assistant.SetExtraFields(native.messageFields())
	if message.Text != "" || len(message.Calls) == 0 {
		assistant.Content.OfString = openai.String(message.Text)
	}
	for position, call := range message.Calls {
		sent := openai.ChatCompletionMessageFunctionToolCallParam{
			ID:       string(call.ID),
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: string(call.Tool), Arguments: string(call.Arguments)},
		}
		if extra, ok := native.CallExtras[position]; ok {
			sent.SetExtraFields(map[string]any{"extra_content": extra})
		}
		assistant.ToolCalls = append(assistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &sent})
	}
	return &assistant
}
