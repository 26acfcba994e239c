package config

import (
	"net"
	"strconv"

	"github.com/countersign/countersign/domain"
)

// Microsoft is the operator's own app registration. The addresses default to Microsoft's.
type Microsoft struct {
	// ClientID is the app's client id. It is required. The app needs no secret.
	ClientID string `yaml:"client_id"`
	// Tenant is the organization, such as example.onmicrosoft.com, for an app that serves only that one. Default: any account.
	Tenant string `yaml:"tenant"`
	// LoginURL is the address of the sign-in, for a proxy or a fake. Default: Microsoft's.
	LoginURL string `yaml:"login_url"`
	// IMAPAddress is the host and port of IMAP, with TLS. Default: Microsoft's.
	IMAPAddress Address `yaml:"imap_address"`
	// SMTPAddress is the host and port of SMTP, with STARTTLS. Default: Microsoft's.
	SMTPAddress Address `yaml:"smtp_address"`
}

func (m Microsoft) check() error {
	if m != (Microsoft{}) && m.ClientID == "" {
		return domain.Invalidf("microsoft.client_id", "must not be empty")
	}
	return domain.FirstError(CheckURL("microsoft.login_url", m.LoginURL), m.IMAPAddress.check("microsoft.imap_address"), m.SMTPAddress.check("microsoft.smtp_address"))
}

// Address is a host and a port, with a colon between them.
type Address string

// Split returns zero values for an address that is empty or wrong.
func (a Address) Split() (host string, port int) {
	host, digits, _ := net.SplitHostPort(string(a))
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || host == "" || number == 0 {
		return "", 0
	}
	return host, int(number)
}

func (a Address) check(field string) error {
	if host, _ := a.Split(); a != "" && host == "" {
		return domain.Invalidf(field, "must be a host and a port, such as mail.example.org:993")
	}
	return nil
}
