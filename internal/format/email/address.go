package email

import (
	"fmt"
	"mime"
	"net/mail"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"

	"github.com/countersign/countersign/domain"
)

// maxAddress is the longest address that SMTP carries.
const maxAddress = 254

// maxName is how much of a display name is read.
const maxName = 2500

var (
	wordDecoder   = &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
	addressParser = mail.AddressParser{WordDecoder: wordDecoder}
	quoteEscaper  = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	wordsOnly     = regexp.MustCompile(`^[\pL\pN'-]+( [\pL\pN'-]+)*$`)
	bracketed     = regexp.MustCompile(`<([^\s<>]+@[^\s<>]+)>`)
	unbracketed   = regexp.MustCompile(`([^\s<>,;:"()]+@[^\s<>,;:"()]+)`)
)

func checkAddresses(field string, list []mail.Address) error {
	for i, address := range list {
		if err := checkAddress(fmt.Sprintf("%s[%d]", field, i), address); err != nil {
			return err
		}
	}
	return nil
}

func checkAddress(field string, address mail.Address) error {
	if !isAddress(address.Address) {
		return domain.Invalidf(field, "is not a mail address")
	}
	return checkHeaderText(field, address.Name)
}

// isAddress reports whether a reader would find this one address, and no other, once it is written.
// Some readers decode encoded words even in an address.
func isAddress(address string) bool {
	if len(address) > maxAddress || strings.Contains(address, "=?") || strings.ContainsFunc(address, unicode.IsControl) {
		return false
	}
	parsed, err := mail.ParseAddress(bareAddress(address))
	return err == nil && parsed.Address == address
}

// bareAddress quotes the local part where it must be.
func bareAddress(address string) string {
	inBrackets := (&mail.Address{Address: address}).String()
	return inBrackets[1 : len(inBrackets)-1]
}

func quote(text string) string { return `"` + quoteEscaper.Replace(text) + `"` }

// addressWords writes a list for the wire. mail.Address.String would put a backslash
// inside an encoded word, which its own parser rejects, and cannot fold a long name.
func addressWords(list []mail.Address) []string {
	var words []string
	for i, address := range list {
		bare := bareAddress(address.Address)
		switch {
		case address.Name == "":
			words = append(words, bare)
		case isPlain(address.Name):
			words = append(words, quote(address.Name), "<"+bare+">")
		default:
			words = append(append(words, encodedWords(address.Name)...), "<"+bare+">")
		}
		if i < len(list)-1 {
			words[len(words)-1] += ","
		}
	}
	return words
}

// readAddresses decodes an address header for people to read.
func readAddresses(header string) []string {
	header = oneLine(header)
	list, err := addressParser.ParseList(header)
	if err != nil {
		list = salvageAddresses(header)
	}
	// Many mailers put an encoded word inside quotes, where the standard says it is literal.
	quotesEncodedWords := strings.Contains(header, `"=?`)
	readable := []string{}
	for _, address := range list {
		if !isAddress(address.Address) {
			continue
		}
		if quotesEncodedWords {
			address.Name = decodeWords(address.Name)
		}
		readable = append(readable, displayAddress(domain.Excerpt(oneLine(address.Name), maxName), bareAddress(address.Address)))
	}
	return readable
}

// salvageAddresses finds the addresses in a malformed header, and gives up on the names.
func salvageAddresses(header string) []*mail.Address {
	matches := bracketed.FindAllStringSubmatch(header, -1)
	if matches == nil {
		matches = unbracketed.FindAllStringSubmatch(header, -1)
	}
	var list []*mail.Address
	for _, match := range matches {
		list = append(list, &mail.Address{Address: match[1]})
	}
	return list
}

func displayAddress(name, address string) string {
	switch {
	case name == "":
		return address
	case wordsOnly.MatchString(name):
		return name + " <" + address + ">"
	default:
		return quote(name) + " <" + address + ">"
	}
}
