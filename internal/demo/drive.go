package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// driver is a fixed script that makes a run's calls over the API.
type driver struct {
	api *client.Client
	run domain.RunID
}

// Drive does the sample task as a run's external driver. It proposes the prepared draft,
// waits for the owner's decision and its outcome, and finishes the run.
func Drive(ctx context.Context, api *client.Client, run domain.RunID) error {
	d := driver{api, run}
	message, err := d.findQuestion(ctx)
	if err != nil {
		return err
	}
	if _, err := d.read(ctx, domain.ToolMailRead, "id", message); err != nil {
		return err
	}
	if _, err := d.read(ctx, domain.ToolDocumentRead, "name", notesName); err != nil {
		return err
	}
	draft, err := json.Marshal(Draft(message))
	if err != nil {
		return err
	}
	sending, err := d.call(ctx, domain.CallRequest{Tool: domain.ToolMailSend, Arguments: draft,
		Reason: "Ada asks why the invoice is above the quote, and the notes explain it.", Alternative: "Leave her mail for you to answer."})
	if err != nil {
		return err
	}
	answer := "The reply to Ada is in the local mailbox's sent folder."
	if sending.Error != nil {
		answer = "Ada's mail is left for you, since " + sending.Error.Message + "."
	}
	_, err = api.Finish(ctx, run, domain.FinishRequest{Answer: answer})
	return err
}

func (d driver) findQuestion(ctx context.Context) (id string, err error) {
	result, err := d.read(ctx, domain.ToolMailSearch, "query", "from:ada@example.org invoice")
	if err != nil {
		return "", err
	}
	var found struct{ Messages []struct{ ID string } }
	if err := json.Unmarshal(result, &found); err != nil {
		return "", err
	}
	if len(found.Messages) == 0 {
		return "", errors.New("the sample mail is not in the mailbox")
	}
	return found.Messages[0].ID, nil
}

// read calls a tool that takes one argument, and requires a result.
func (d driver) read(ctx context.Context, tool domain.ToolName, name, value string) (json.RawMessage, error) {
	arguments, err := json.Marshal(map[string]string{name: value})
	if err != nil {
		return nil, err
	}
	call, err := d.call(ctx, domain.CallRequest{Tool: tool, Arguments: arguments})
	if err == nil && call.Error != nil {
		err = fmt.Errorf("%s: %w", tool, call.Error)
	}
	return call.Result, err
}

func (d driver) call(ctx context.Context, request domain.CallRequest) (domain.Call, error) {
	call, err := d.api.Submit(ctx, d.run, request)
	for err == nil && !call.Status.Settled() {
		call, err = d.api.Call(ctx, d.run, call.ID, time.Minute)
	}
	return call, err
}
