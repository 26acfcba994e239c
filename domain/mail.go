package domain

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
