package domain

import "time"

// ConnectionStatus says whether an account can be used.
type ConnectionStatus string

// Until Gmail has been connected once, the mail tools use the local mailbox. After that they wait for Gmail.
const (
	ConnectionNone      ConnectionStatus = "not_connected"
	ConnectionConnected ConnectionStatus = "connected"
	ConnectionBroken    ConnectionStatus = "needs_renewal"
	ConnectionEnded     ConnectionStatus = "disconnected"
)

// Connection is the owner's link to Gmail, without its secret.
type Connection struct {
	Configured  bool             `json:"configured" doc:"Whether the server has a Google OAuth client."`
	Status      ConnectionStatus `json:"status" enum:"not_connected,connected,needs_renewal,disconnected"`
	Account     string           `json:"account,omitempty"`
	ConnectedAt time.Time        `json:"connected_at,omitzero"`
}

// ConnectRequest gives the server Google's consent, in one of two forms.
type ConnectRequest struct {
	RefreshToken string `json:"refresh_token,omitempty" doc:"Consent given elsewhere, for the same OAuth client."`
	RedirectedTo string `json:"redirected_to,omitempty" doc:"The whole address to which Google sent the browser."`
}

// ConsentRequest starts Google's consent.
type ConsentRequest struct {
	RedirectURI string `json:"redirect_uri" doc:"A loopback address, such as http://127.0.0.1:53682/."`
}

// Consent is where the owner's browser must go.
type Consent struct {
	URL string `json:"url"`
}
