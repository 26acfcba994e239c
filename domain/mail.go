package domain

import "encoding/json"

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

// Mail returns the mail that an action sends, if it is one.
func (a Action) Mail() (mail Mail, ok bool) {
	ok = a.Tool == ToolMailSend && json.Unmarshal(a.Arguments, &mail) == nil
	return mail, ok
}
