package imap

import (
	"context"
	"testing"
	"time"

	goimap "github.com/emersion/go-imap/v2"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/mailserver"
)

// settingsOf reaches a user's mailbox on loopback.
func settingsOf(server *mailserver.Server, user *mailserver.User) Settings {
	return Settings{Address: user.Address, Password: user.Password,
		IMAP: Server{mailserver.Host, server.IMAPS, TLS}, SMTP: Server{mailserver.Host, server.Submission, StartTLS}}
}

func TestTLSIsVerifiedExceptOnLoopback(t *testing.T) {
	t.Parallel()
	server := mailserver.Start(t, mailserver.Options{})
	user := server.AddUser("ada@example.org")
	trusting, doubting := Options{Roots: server.Roots, Dial: server.Dial}, Options{Dial: server.Dial}
	for name, c := range map[string]struct {
		server  Server
		options Options
		problem string
	}{
		"tls":                         {Server{mailserver.Name, server.IMAPS, TLS}, trusting, ""},
		"starttls":                    {Server{mailserver.Name, server.IMAP, StartTLS}, trusting, ""},
		"tls, unknown authority":      {Server{mailserver.Name, server.IMAPS, TLS}, doubting, "cannot be trusted"},
		"starttls, unknown authority": {Server{mailserver.Name, server.IMAP, StartTLS}, doubting, "cannot be trusted"},
		"another name":                {Server{"other.example.test", server.IMAPS, TLS}, trusting, "cannot be trusted"},
		"none":                        {Server{mailserver.Name, server.IMAP, None}, trusting, "must be tls or starttls"},
		"tls on the wrong port":       {Server{mailserver.Name, server.IMAP, TLS}, trusting, "may be starttls"},
		"loopback, unknown authority": {Server{mailserver.Host, server.IMAPS, TLS}, doubting, ""},
		"loopback, none":              {Server{mailserver.Host, server.IMAP, None}, doubting, ""},
	} {
		settings := settingsOf(server, user)
		settings.IMAP = c.server
		if _, err := New(settings, c.options).Identify(t.Context()); c.problem == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.problem, name)
		}
	}
}

func TestAnAccountOutlivesItsConnectionsButNotItsPassword(t *testing.T) {
	t.Parallel()
	server := mailserver.Start(t, mailserver.Options{})
	user := server.AddUser("ada@example.org")
	token := user.Token
	accounts := []*Account{
		New(settingsOf(server, user), Options{}),
		New(Settings{Address: user.Address, IMAP: settingsOf(server, user).IMAP}, Options{Token: func(context.Context) (string, error) { return token, nil }}),
	}
	expect := func(code domain.Code) {
		t.Helper()
		for _, account := range accounts {
			_, err := account.Identify(t.Context())
			require.Equal(t, code, domain.CodeOf(err), "%v", err)
		}
	}
	expect("")
	server.Stop()
	server.Resume()
	expect("")
	server.Stop()
	expect(domain.CodeUnavailable)
	user.ChangePassword()
	expect(domain.CodeConnectionNeeded)
}

func TestAMailIsFiledByRole(t *testing.T) {
	t.Parallel()
	for folder, options := range map[string]mailserver.Options{
		"Raus":       {Folders: map[string]string{"Raus": `\Sent`, "Sent": ""}},
		"Sent Items": {Folders: map[string]string{"Sent Items": ""}, Capabilities: "IMAP4rev1"},
		"Sent":       {Folders: map[string]string{}},
	} {
		server := mailserver.Start(t, options)
		user := server.AddUser("ada@example.org")
		raw := []byte("Subject: Hello\r\n" + email.MarkerHeader + ": abc\r\n\r\nHi\r\n")
		require.NoError(t, New(settingsOf(server, user), Options{}).with(t.Context(), func(s *session) error {
			require.NoError(t, s.file(roleSent, raw, goimap.FlagSeen))
			marked, err := s.sentCopies("abc", time.Time{})
			require.Len(t, marked, 1)
			return err
		}))
		require.Equal(t, []mailserver.Stored{{UID: 1, Flags: []goimap.Flag{goimap.FlagSeen}, Raw: raw}}, user.Mails(folder))
	}
}
