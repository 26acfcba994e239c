package domain

import (
	"strings"
	"time"
)

// Provider names a service to which a person can connect an account, such as gmail.
// It is one word, and appears in routes, commands and the targets of mail.
type Provider string

// Title is the provider's name as people read it, such as Gmail.
func (p Provider) Title() string {
	if p == "" {
		return ""
	}
	return strings.ToUpper(string(p[:1])) + string(p[1:])
}

// ConnectionStatus says whether an account can be used.
type ConnectionStatus string

// A connection is broken when its provider stops accepting the credential, and ended when its owner disconnects it.
const (
	ConnectionNone      ConnectionStatus = "not_connected"
	ConnectionConnected ConnectionStatus = "connected"
	ConnectionBroken    ConnectionStatus = "needs_renewal"
	ConnectionEnded     ConnectionStatus = "disconnected"
)

// Connection is one person's link to one provider, without its credential. It also says how to connect, so that
// the pages and the commands need to know no provider by name.
type Connection struct {
	Provider    Provider         `json:"provider"`
	Status      ConnectionStatus `json:"status" enum:"not_connected,connected,needs_renewal,disconnected"`
	Account     string           `json:"account,omitempty"`
	ConnectedAt time.Time        `json:"connected_at,omitzero"`

	Mail       bool              `json:"mail" doc:"Whether it is a mail account. A person has one at a time, so connecting it replaces any other."`
	Configured bool              `json:"configured" doc:"Whether the server has what this provider needs, such as an OAuth client."`
	Setup      string            `json:"setup,omitempty" doc:"How to configure the server for this provider, if it needs that."`
	Fields     []ConnectionField `json:"fields,omitempty" doc:"What to ask the person for. Absent if they give consent in a browser instead."`
	Note       string            `json:"note,omitempty" doc:"What a person should know about how long the connection lasts."`
}

// CarriesMail reports whether the mail tools use this connection, or wait for it. They do not go back to the local mailbox
// when it breaks or ends, unless its provider is also taken out of the config.
func (c Connection) CarriesMail() bool {
	return c.Mail && c.Status != ConnectionNone && (c.Configured || c.Status != ConnectionEnded)
}

// ConnectionField is one line of text that a provider needs from a person, such as an address or a password.
type ConnectionField struct {
	Name   string `json:"name" doc:"Its key in the request that connects."`
	Label  string `json:"label"`
	Secret bool   `json:"secret,omitempty" doc:"It must not be shown as it is typed."`
}

// ConnectRequest gives the server a person's OAuth consent, in one of two forms.
type ConnectRequest struct {
	RefreshToken string `json:"refresh_token,omitempty" doc:"Consent given elsewhere, for the same OAuth client."`
	RedirectedTo string `json:"redirected_to,omitempty" doc:"The whole address to which the consent page sent the browser."`
}

// ConsentRequest starts an OAuth consent.
type ConsentRequest struct {
	RedirectURI string `json:"redirect_uri" doc:"A loopback address, such as http://127.0.0.1:53682/."`
}

// Consent is where the owner's browser must go.
type Consent struct {
	URL    string `json:"url"`
	Issuer string `json:"issuer" doc:"Whose page that is, such as Google."`
}
