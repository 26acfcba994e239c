package domain

import (
	"time"
)

// TokenRole says what a token may do.
type TokenRole string

// A personal token does what its person's role allows. An agent's can ask but never decide.
const (
	TokenPersonal TokenRole = "personal"
	TokenAgent    TokenRole = "agent"
)

// TokenKind says where a token's secret is accepted.
type TokenKind string

// An API token is a bearer token. A sign-in is a browser's cookie. A link is exchanged, once, for a sign-in.
const (
	TokenAPI    TokenKind = "api"
	TokenSignIn TokenKind = "sign_in"
	TokenLink   TokenKind = "link"
)

// How long a sign-in and a link last. An API token lasts until it is revoked, and an app's for as long as the app renews it.
const (
	// SignInLife is how long a browser stays signed in.
	SignInLife = 30 * Day
	// LinkLife is how long a sign-in link works. It works once.
	LinkLife = 10 * time.Minute
)

// SignInLink signs one browser in.
type SignInLink struct {
	URL       string    `json:"url,omitempty" doc:"Shown once. A request repeated with its Idempotency-Key does not get it again."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Token is a credential. Only a hash of its secret is kept.
type Token struct {
	ID                TokenID    `json:"id"`
	Owner             Owner      `json:"-"`
	Name              string     `json:"name"`
	Role              TokenRole  `json:"role" enum:"personal,agent"`
	Kind              TokenKind  `json:"kind" enum:"api,sign_in,link"`
	RootID            TokenID    `json:"root_id,omitempty" doc:"The API token from which a sign-in descends, and with which it is revoked."`
	Tools             []ToolName `json:"tools,omitzero" doc:"The tools that an agent token may give its runs."`
	Budget            Budget     `json:"budget,omitzero" doc:"The most that an agent token may give one run."`
	RequestsPerMinute int        `json:"requests_per_minute,omitempty" doc:"An agent token's own rate limit, below the server's."`
	Issuer            Issuer     `json:"issuer,omitempty" doc:"The identity provider at which this sign-in was made, or the sign-in that it came from."`
	App               string     `json:"app,omitempty" doc:"The host of the MCP client that got this agent token through OAuth."`
	CreatedAt         time.Time  `json:"created_at"`
	ExpiresAt         time.Time  `json:"expires_at,omitzero"`
	RevokedAt         time.Time  `json:"revoked_at,omitzero"`
	SuspendedAt       time.Time  `json:"suspended_at,omitzero" doc:"Set on an agent token from a restore until its owner reinstates it."`
}

// Valid reports whether the token can be used at this time.
func (t Token) Valid(now time.Time) bool {
	return t.RevokedAt.IsZero() && t.SuspendedAt.IsZero() && (t.ExpiresAt.IsZero() || now.Before(t.ExpiresAt))
}

// Suspended reports whether the token waits for its owner to reinstate or revoke it.
func (t Token) Suspended() bool { return t.RevokedAt.IsZero() && !t.SuspendedAt.IsZero() }

// IssuedToken is a new token with its secret.
type IssuedToken struct {
	Token
	Secret string `json:"token,omitempty" doc:"Shown once. A request repeated with its Idempotency-Key does not get it again."`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Name   string     `json:"name"`
	Role   TokenRole  `json:"role,omitempty" enum:"personal,agent" doc:"Default: agent."`
	Tools  []ToolName `json:"tools,omitzero" doc:"Default: the tools that exist now, but for delegate and profile_propose."`
	Budget Budget     `json:"budget,omitzero" doc:"Default: a run's default budget."`

	RequestsPerMinute int `json:"requests_per_minute,omitempty" doc:"For an agent token. Default, and at most: the server's limit."`
}

// MaxRequestsPerMinute is the most that one token can be allowed.
const MaxRequestsPerMinute = 100_000_000

// Lane is a kind of request. A person has an allowance in each, so that using up one leaves the others.
type Lane int

// The lanes. An agent token has only the first.
const (
	LaneOrdinary Lane = iota
	// LaneBackground is what an open page fetches by itself, which a busy agent can drive.
	LaneBackground
	// LaneStop is for pausing, cancelling and revoking.
	LaneStop
)
