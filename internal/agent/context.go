package agent

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/model"
)

//go:embed prompt.md
var prompt string

const (
	reasonField      = "reason"
	alternativeField = "alternative"
	outcomesHeading  = "Countersign reports the outcomes of calls that were pending:"
)

func (a *Agent) request(ctx context.Context, run domain.Run, contextTokens int) (model.Request, error) {
	item, err := a.Store.WorkItem(ctx, run.WorkItemID, run.Revision)
	if err != nil {
		return model.Request{}, err
	}
	transcript, err := a.Store.Transcript(ctx, run.ID)
	if err != nil {
		return model.Request{}, err
	}
	request := model.Request{Messages: conversation(run, *item, transcript)}
	for _, name := range a.Catalog.Names() {
		if !slices.Contains(run.Tools, name) {
			continue
		}
		tool, _ := a.Catalog.Tool(name) // The name is the catalog's own.
		function, err := describe(tool)
		if err != nil {
			return model.Request{}, err
		}
		request.Functions = append(request.Functions, function)
	}
	fit(request, contextTokens)
	return request, nil
}

func conversation(run domain.Run, item domain.WorkItem, transcript []domain.Message) []model.Message {
	messages := []model.Message{
		{Role: model.System, Text: prompt + "\nThis run began on " + run.CreatedAt.Format("Monday, 2 January 2006, at 15:04 UTC") + "."},
		{Role: model.User, Text: task(item)},
	}
	for i, message := range transcript {
		switch {
		case message.Role == domain.MessageAssistant:
			messages = append(messages, model.Message{Role: model.Assistant, Text: message.Text, Calls: message.Calls})
		case message.Role == domain.MessageResult:
			messages = append(messages, model.Message{Role: model.Tool, Text: message.Text, CallID: message.CallID})
		case transcript[i-1].Role == domain.MessageOutcome:
			// Some chat templates refuse two user messages in a row.
			messages[len(messages)-1].Text += "\n" + message.Text
		default:
			messages = append(messages, model.Message{Role: model.User, Text: outcomesHeading + "\n" + message.Text})
		}
	}
	return messages
}

func task(item domain.WorkItem) string {
	var text strings.Builder
	if !strings.HasPrefix(item.Instructions, item.Title) {
		text.WriteString(item.Title + "\n\n")
	}
	text.WriteString(item.Instructions)
	if len(item.Documents) > 0 {
		text.WriteString("\n\nDocuments that come with this task:")
	}
	for _, document := range item.Documents {
		fmt.Fprintf(&text, "\n- %s (%s, %d bytes)", document.Name, document.MediaType, document.Size)
	}
	return text.String()
}

// describe adds to a tool with an effect the two fields in which the model explains itself.
func describe(tool connector.Tool) (model.Function, error) {
	function := model.Function{Name: tool.Name, Description: tool.Description, Schema: json.RawMessage(tool.Schema)}
	if !tool.Class.HasEffect() {
		return function, nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(function.Schema, &schema); err != nil {
		return function, err
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	schema.Properties[reasonField] = &jsonschema.Schema{Type: "string", Description: "Why, in a sentence for the owner."}
	schema.Properties[alternativeField] = &jsonschema.Schema{Type: "string", Description: "What could be done instead."}
	var err error
	function.Schema, err = json.Marshal(&schema)
	return function, err
}
