package store

import (
	"encoding/json"

	"github.com/countersign/countersign/domain"
)

// A large result is stored once, with its call. The event and the message that repeat it name
// that call in result_of, and are put together again when they are read.
const (
	sharedResultBytes = 512
	sharedResult      = "(SELECT result FROM calls WHERE calls.id = result_of)"
)

// sharesResult reports whether a call has a large result that nothing but an erasure can change.
func (r *RunTx) sharesResult(id domain.CallID) bool {
	call := r.Call(id)
	return call != nil && call.Status == domain.CallDone && call.Error == nil && call.ProposalID == "" && len(call.Result) >= sharedResultBytes
}

// resultContent reads a shared result into its event.
type resultContent struct{ event *domain.Event }

func (c *resultContent) Scan(source any) error {
	var result json.RawMessage
	err := asJSON(&result).Scan(source)
	if err == nil && result != nil {
		c.event.Content, err = domain.Canonical(domain.EventContent{Result: result})
	}
	return err
}

// resultText reads a shared result into its message. The tool must be scanned first.
type resultText struct {
	message *domain.Message
	tool    *domain.ToolName
}

func (t *resultText) Scan(source any) error {
	call := domain.Call{ID: t.message.CallID, CallRequest: domain.CallRequest{Tool: *t.tool}, Status: domain.CallDone}
	err := asJSON(&call.Result).Scan(source)
	if err == nil && call.Result != nil {
		t.message.Text, err = call.ForDriver()
	}
	return err
}
