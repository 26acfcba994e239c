package domain

import (
	"net/mail"
	"regexp"
	"strings"
	"unicode"
)

const maxAddressBytes = 254

// namedAddress is the form that people type, in which the name may hold an unquoted comma or dot.
// A name with an @ is left to the strict parser, since it may be a second address.
var namedAddress = regexp.MustCompile(`^([^<>@"]*)<([^<>]+)>$`)

// ParseAddress reads one recipient: a@example.org or Name <a@example.org>.
func ParseAddress(field, text string) (mail.Address, error) {
	if err := CheckLine(field, text); err != nil {
		return mail.Address{}, err
	}
	text = strings.TrimSpace(text)
	spec, name := text, ""
	if parts := namedAddress.FindStringSubmatch(text); parts != nil {
		name, spec = strings.TrimSpace(parts[1]), "<"+parts[2]+">"
	}
	address, err := mail.ParseAddress(spec)
	if err != nil || len(address.Address) > maxAddressBytes {
		return mail.Address{}, Invalidf(field, "%q is not one address such as a@example.org or Name <a@example.org>", text)
	}
	// What the owner reads must be where the mail goes: no group, comment or quoted local part.
	if text != address.Address && !strings.HasSuffix(text, "<"+address.Address+">") {
		return mail.Address{}, Invalidf(field, "write %q as a@example.org or Name <a@example.org>", text)
	}
	if strings.ContainsFunc(address.Address, func(r rune) bool { return r > unicode.MaxASCII }) {
		return mail.Address{}, Invalidf(field, "%q has characters outside ASCII; write an international domain in its xn-- form", address.Address)
	}
	if name != "" {
		address.Name = name
	}
	return *address, CheckLine(field, address.Name)
}

var fullDomain = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,61}[a-z0-9]$`)

// Deliverable reports whether an address has a local part and a full domain name, such as example.org.
func Deliverable(address string) bool {
	return strings.Index(address, "@") > 0 && fullDomain.MatchString(AddressDomain(address))
}

// AddressDomain returns what follows the last @ of an address.
func AddressDomain(address string) string { return address[strings.LastIndex(address, "@")+1:] }

// SplitAddresses reads a list as a person types it. It splits only at a comma or semicolon that
// follows a whole address, since a name may hold one too.
// What is left over is kept, for ParseAddress to refuse by name.
func SplitAddresses(list string) (addresses []string) {
	start := 0
	for i, r := range list {
		if r != ',' && r != ';' {
			continue
		}
		if _, err := ParseAddress("", list[start:i]); err == nil {
			addresses, start = append(addresses, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if last := strings.TrimSpace(list[start:]); last != "" {
		addresses = append(addresses, last)
	}
	return addresses
}

// BareAddresses returns the addresses of a received header in lower case, without their names. It leaves out what is no address.
func BareAddresses(header ...string) (addresses []string) {
	for _, text := range header {
		if address, err := mail.ParseAddress(text); err == nil {
			addresses = append(addresses, strings.ToLower(address.Address))
		}
	}
	return addresses
}
