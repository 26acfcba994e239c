package model

import (
	"encoding/json"
	"time"
)

// SetPatience shortens the idle timeout.
func (e *endpoint) SetPatience(patience time.Duration) { e.patience = patience }

// Body returns what would be sent, for addresses that a test must not call.
func (o *OpenAI) Body(request Request) ([]byte, error) {
	params, err := o.params(request)
	if err != nil {
		return nil, err
	}
	return json.Marshal(params)
}
