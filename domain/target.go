package domain

import "strings"

// Target names the account on which an action is done, such as gmail:owner@example.org.
type Target string

const (
	// LocalTarget is the target of mail that goes to the local mailbox.
	LocalTarget Target = "local:mailbox"
	// LocalAddress is the local mailbox's own address.
	LocalAddress = "owner@countersign.localhost"

	gmailPrefix = "gmail:"
)

// GmailTarget names a Gmail account.
func GmailTarget(address string) Target { return Target(gmailPrefix + strings.ToLower(address)) }

// OwnAddress returns the address from which a mail account sends. It is empty for any other target.
func (t Target) OwnAddress() string {
	if t == LocalTarget {
		return LocalAddress
	}
	if address, isGmail := strings.CutPrefix(string(t), gmailPrefix); isGmail {
		return address
	}
	return ""
}
