package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Sender is one of an owner's mail addresses, with what goes on the mail that is sent from it.
type Sender struct {
	Name, Address string
	// Signature is plain text.
	Signature string
	// ReplyTo is where answers should go, if not to the Address.
	ReplyTo string
	// ReceiveOnly is set if the account would put another address in its place.
	ReceiveOnly bool
}

// Senders are all of an owner's addresses. A new mail comes from the first.
type Senders []Sender

// Find returns the sender that has an address, in any letter case.
func (s Senders) Find(address string) (Sender, bool) {
	at := slices.IndexFunc(s, func(sender Sender) bool { return strings.EqualFold(sender.Address, address) })
	if at < 0 {
		return Sender{}, false
	}
	return s[at], true
}

// Addresses returns their addresses in lower case.
func (s Senders) Addresses() (addresses []string) {
	for _, sender := range s {
		addresses = append(addresses, strings.ToLower(sender.Address))
	}
	return addresses
}

// Senders adds the person's settings to the senders that their account knows, of which there is at least one. If closed is set,
// the account sends from no other address. The person's name and signature replace those of the first sender,
// and stand in where another has none.
func (p Person) Senders(known Senders, closed bool) Senders {
	senders := slices.Clone(known)
	for _, typed := range p.Aliases {
		alias, err := ParseAddress("", typed)
		if at := slices.Index(senders.Addresses(), strings.ToLower(alias.Address)); at >= 0 {
			senders[at].Name = cmp.Or(alias.Name, senders[at].Name)
		} else if err == nil {
			senders = append(senders, Sender{Name: alias.Name, Address: alias.Address, ReceiveOnly: closed})
		}
	}
	senders[0].Name, senders[0].Signature = cmp.Or(p.DisplayName, senders[0].Name), cmp.Or(p.Signature, senders[0].Signature)
	for i, sender := range senders {
		senders[i].Name, senders[i].Signature = cmp.Or(sender.Name, senders[0].Name), cmp.Or(sender.Signature, p.Signature)
	}
	return senders
}

// Limits on what a person says of themselves. MaxSignatureBytes is about what Gmail allows.
const (
	maxDisplayNameBytes = 200
	// maxAliases is the most aliases that one person can have.
	maxAliases = 100
	// MaxSignatureBytes is the size of a signature.
	MaxSignatureBytes = 10_000
)

// changeSender applies the part of a change that goes on the person's mail.
func (p *Person) changeSender(change PersonChange) error {
	if change.DisplayName != nil {
		p.DisplayName = strings.TrimSpace(*change.DisplayName)
	}
	if change.Signature != nil {
		p.Signature = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(*change.Signature))
	}
	switch {
	case len(p.DisplayName) > maxDisplayNameBytes:
		return TooLarge("display_name", len(p.DisplayName), maxDisplayNameBytes)
	case len(p.Signature) > MaxSignatureBytes:
		return TooLarge("signature", len(p.Signature), MaxSignatureBytes)
	}
	if err := FirstError(CheckLine("display_name", p.DisplayName), CheckText("signature", p.Signature)); err != nil || change.Aliases == nil {
		return err
	}
	if len(*change.Aliases) > maxAliases {
		return Invalidf("aliases", "may be %d at most", maxAliases)
	}
	p.Aliases = nil
	var seen []string
	for i, typed := range *change.Aliases {
		field := fmt.Sprintf("aliases[%d]", i)
		alias, err := ParseAddress(field, typed)
		switch address := strings.ToLower(alias.Address); {
		case err != nil:
			return err
		case !Deliverable(address):
			return Invalidf(field, "%s needs a full domain name, such as example.org", address)
		case !slices.Contains(seen, address):
			p.Aliases, seen = append(p.Aliases, strings.TrimSpace(typed)), append(seen, address)
		}
	}
	return nil
}

// Introduction is what a model is told of the owner.
type Introduction struct {
	Text string `json:"text"`
	// Address is the one that the text gives as their main one, if any.
	Address string `json:"address,omitempty"`
}
