package domain

import (
	"slices"
	"time"
)

// PasskeyID is a passkey's fingerprint: the SHA-256 of its COSE public key, in hex. A reader of evidence pins it.
type PasskeyID string

// Passkey is the public half of a WebAuthn credential that a person has enrolled.
type Passkey struct {
	ID           PasskeyID `json:"id" doc:"The SHA-256 of public_key. Give it to countersign verify --passkey."`
	Name         string    `json:"name"`
	Site         string    `json:"site" doc:"The domain name at which it works, which WebAuthn calls the relying party's id."`
	CredentialID []byte    `json:"credential_id"`
	PublicKey    []byte    `json:"public_key" doc:"In COSE form."`
	CreatedAt    time.Time `json:"created_at"`
}

// PasskeyQuery says whose passkeys to list.
type PasskeyQuery struct {
	Person PersonID `query:"person" doc:"A person's id or name. Default: the caller."`
	PageRequest
}

// MaxPasskeys is the most passkeys that one person can have.
const MaxPasskeys = 10

// Keyring is one person's passkeys, with all else that decides whether a yes is theirs. The server signs it whole, so
// that nobody can add to it by writing to the database. A person who has enrolled nothing has an empty one.
type Keyring struct {
	Person   PersonID  `json:"person"`
	Passkeys []Passkey `json:"passkeys,omitempty"`
	// RecoveryCodes are the hashes of the codes that have not been used.
	RecoveryCodes []Digest `json:"recovery_codes,omitempty"`
	// Earlier are the digests of the waiting proposals that the person had approved when they enrolled. Those approvals stand unsigned.
	Earlier []Digest `json:"earlier,omitempty"`
	// SignedInAt is when the challenge of the latest sign-in was made. None that is as old is taken again.
	SignedInAt time.Time `json:"signed_in_at,omitzero"`
	Signature  []byte    `json:"signature,omitempty"`
}

// Enrolled reports whether the person's yes needs a passkey.
func (k Keyring) Enrolled() bool { return len(k.Passkeys) > 0 }

// Passkey returns one of the passkeys, or nil.
func (k Keyring) Passkey(id PasskeyID) *Passkey {
	if i := slices.IndexFunc(k.Passkeys, func(key Passkey) bool { return key.ID == id }); i >= 0 {
		return &k.Passkeys[i]
	}
	return nil
}

// Act is what a Statement says yes to.
type Act string

// A change is anything else that needs a passkey, such as a new token. Only the first two go into evidence.
const (
	ActApprove Act = "approve"
	ActGrant   Act = "grant"
	ActChange  Act = "change"
)

// Statement is one thing to which a person says yes with their passkey.
type Statement struct {
	Act            Act        `json:"act" enum:"approve,grant,change"`
	Digest         Digest     `json:"digest" doc:"Of the proposal's terms, of the grant's terms and definition, or of the change."`
	ProposalID     ProposalID `json:"proposal_id,omitempty"`
	SendNow        bool       `json:"send_now,omitempty"`
	DespiteRestore bool       `json:"despite_restore,omitempty"`
	ExpiresIn      Duration   `json:"expires_in,omitempty" doc:"How long the grant may last."`
}

// Statement returns what a person signs to give this approval.
func (r ApproveRequest) Statement(id ProposalID) Statement {
	return Statement{Act: ActApprove, Digest: r.Digest, ProposalID: id, SendNow: r.SendNow, DespiteRestore: r.DespiteRestore}
}

// Statement returns what the owner signs to give the grant for this long.
func (g Grant) Statement(expiresIn Duration) Statement {
	digest, _ := DigestOfJSON(struct { // Text and numbers always encode.
		GrantTerms
		Definition Digest `json:"definition,omitempty"`
	}{g.GrantTerms, g.Definition})
	return Statement{Act: ActGrant, Digest: digest, ExpiresIn: expiresIn}
}

// Assertion is a passkey's signature, as WebAuthn makes it.
type Assertion struct {
	Site              string `json:"site"`
	PublicKey         []byte `json:"public_key" doc:"In COSE form. Its SHA-256 is the passkey's id."`
	AuthenticatorData []byte `json:"authenticator_data"`
	ClientData        []byte `json:"client_data"`
	Signature         []byte `json:"signature"`
}

// PasskeyID names the passkey that signed.
func (a Assertion) PasskeyID() PasskeyID { return PasskeyID(DigestOf(a.PublicKey)) }

// Proof shows that a person signed one Statement. One assertion can sign many, as the leaves of a hash tree, and a
// Proof gives away nothing of the others.
type Proof struct {
	Statement Statement `json:"statement"`
	Salt      string    `json:"salt"`
	Path      []Digest  `json:"path,omitempty" doc:"The hashes beside the statement's, from its leaf up to the root."`
	AskedAt   time.Time `json:"asked_at"`
	Assertion
}

// SignedWith reports whether there is a proof, and this passkey made it.
func (p *Proof) SignedWith(id PasskeyID) bool { return p != nil && p.PasskeyID() == id }

// ConfirmationID names a Confirmation.
type ConfirmationID string

// ConfirmationLife is how long a person has to sign with their passkey, and their program to send its request again.
const ConfirmationLife = 10 * time.Minute

// ConfirmationStatus is where a Confirmation stands. One that was declined, used or has expired is not found.
type ConfirmationStatus string

// The person has not answered yet, or has signed.
const (
	ConfirmationPending ConfirmationStatus = "pending"
	ConfirmationSigned  ConfirmationStatus = "signed"
)

// Confirmation is a request that waits for a passkey. Once its person has signed it in a browser, the same request, from
// the same credential, succeeds once.
type Confirmation struct {
	ID        ConfirmationID     `json:"id"`
	URL       string             `json:"url" doc:"The page on which the person reads it and signs."`
	Status    ConfirmationStatus `json:"status" enum:"pending,signed"`
	ExpiresAt time.Time          `json:"expires_at"`
}

// RequiresPasskeys reports whether everyone needs a passkey, and not only those who have enrolled one.
func (p Policy) RequiresPasskeys() bool { return p.RequirePasskeys || p.Tenant.RequirePasskeys }

// Yeses returns each approval that the proposal has, a grant's included.
func (p *Proposal) Yeses() []Decision {
	yeses := slices.Clone(p.Approvals)
	if p.Decision != nil && p.Decision.Outcome == ProposalApproved {
		yeses = append(yeses, *p.Decision)
	}
	return yeses
}
