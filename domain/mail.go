package domain

import (
	"bytes"
	"encoding/json"
)

// Mail is the arguments of mail_send.
type Mail struct {
	To          []string `json:"to"`
	Cc          []string `json:"cc,omitempty"`
	Bcc         []string `json:"bcc,omitempty"`
	Subject     string   `json:"subject"`
	Body        string   `json:"body"`
	ReplyToID   string   `json:"reply_to_id,omitempty"`
	Attachments []string `json:"attachments,omitempty"`
}

// Mail reads an action as a mail, unless that would leave any argument unseen.
func (a Action) Mail() (mail Mail, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(a.Arguments))
	decoder.DisallowUnknownFields()
	ok = a.Tool == ToolMailSend && decoder.Decode(&mail) == nil
	return mail, ok
}
