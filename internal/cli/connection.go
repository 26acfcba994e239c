package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
)

func connectCommand() *cobra.Command {
	return providerCommand("connect", "Connect an account, such as gmail", "Let the server read your Gmail, and send what you approve", connect)
}

func disconnectCommand() *cobra.Command {
	return providerCommand("disconnect", "Disconnect an account, such as gmail", "Forget and revoke your consent", disconnect)
}

// providerCommand takes the name of any provider that the server has. Gmail is also a subcommand, so that help and completion show it.
func providerCommand(name, short, gmailShort string, act func(context.Context, *console, domain.Provider) error) *cobra.Command {
	command := clientCommand(name+" PROVIDER", short, func(ctx context.Context, c *console, args []string) error {
		return act(ctx, c, domain.Provider(args[0]))
	})
	command.AddCommand(clientCommand("gmail", gmailShort, func(ctx context.Context, c *console, _ []string) error { return act(ctx, c, "gmail") }))
	return command
}

func disconnect(ctx context.Context, c *console, provider domain.Provider) error {
	connection, err := c.api.Disconnect(ctx, provider)
	if err != nil {
		return err
	}
	return report(c, connection, func() { c.say("%s is %s.", provider.Title(), strings.ReplaceAll(string(connection.Status), "_", " ")) })
}

func connect(ctx context.Context, c *console, provider domain.Provider) error {
	connection, err := c.api.GetConnection(ctx, provider)
	if err != nil {
		return err
	}
	if connection.Mail && connection.Configured {
		if err := c.sayImpact(ctx, "Connecting a different account than before", domain.ImpactQuery{Of: domain.ImpactOfConnection}); err != nil {
			return err
		}
	}
	var request any
	if len(connection.Fields) > 0 {
		request, err = c.askFields(ctx, connection.Fields)
	} else {
		request, err = c.askConsent(ctx, provider)
	}
	if err != nil {
		return err
	}
	if connection, err = c.api.Connect(ctx, provider, request); err != nil {
		return err
	}
	return report(c, connection, func() {
		c.say("%s is connected as %s.", provider.Title(), connection.Account)
		if connection.Note != "" {
			c.say("%s", connection.Note)
		}
	})
}

// askFields reads one line for each field, from a terminal or a pipe. It never repeats a secret.
func (c *console) askFields(ctx context.Context, fields []domain.ConnectionField) (map[string]string, error) {
	answers := map[string]string{}
	for _, field := range fields {
		read := c.keys.read
		if field.Secret {
			read = c.keys.readSecret
		}
		c.prompt(field.Label + ":")
		answer, err := read(ctx)
		if field.Secret || c.keys.terminal == nil {
			c.blank()
		}
		if err != nil {
			return nil, fmt.Errorf("%s was not given: %w", field.Name, err)
		}
		answers[field.Name] = answer
	}
	return answers, nil
}

// askConsent sends the person to the provider's consent page, and waits for its answer.
func (c *console) askConsent(ctx context.Context, provider domain.Provider) (domain.ConnectRequest, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return domain.ConnectRequest{}, err
	}
	defer func() { _ = listener.Close() }()
	consent, err := c.api.BeginConsent(ctx, provider, domain.ConsentRequest{RedirectURI: "http://" + listener.Addr().String() + "/"})
	if err != nil {
		return domain.ConnectRequest{}, err
	}
	c.say("Open this address in a browser, and tick every box:")
	c.blank()
	c.verbatim(consent.URL)
	c.blank()
	c.say("If the browser is on another machine, it ends on a page that does not load. Paste that page's whole address here.")
	redirectedTo, err := c.awaitRedirect(ctx, listener, consent)
	return domain.ConnectRequest{RedirectedTo: redirectedTo}, err
}

// awaitRedirect returns the answer to this consent, from the browser or from a paste, whichever is first.
func (c *console) awaitRedirect(ctx context.Context, listener net.Listener, consent domain.Consent) (string, error) {
	state := queryOf(consent.URL).Get("state")
	answers := func(address string) bool {
		query := queryOf(address)
		return query.Get("state") == state && (query.Has("code") || query.Has("error"))
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	redirects := make(chan string, 1)
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answers(r.RequestURI) {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "Countersign has the answer. Close this page and go back to the terminal.\n")
		select {
		case redirects <- "http://" + listener.Addr().String() + r.RequestURI:
			stop()
		default:
		}
	})}
	go func() { _ = web.Serve(listener) }() // It returns at the shutdown.
	defer func() {
		closing, stop := context.WithTimeout(ctx, time.Second)
		defer stop()
		_ = web.Shutdown(closing) // The browser gets a moment to receive its page.
	}()

	for {
		pasted, err := c.keys.read(waiting)
		if err != nil {
			break // The browser came first, or nothing can be pasted.
		}
		if answers(pasted) {
			return pasted, nil
		}
		c.say("That is not %s's answer to the address above. Paste all of it; it starts with http://%s/?", consent.Issuer, listener.Addr())
	}
	select {
	case address := <-redirects:
		return address, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func queryOf(address string) url.Values {
	_, query, _ := strings.Cut(address, "?")
	query, _, _ = strings.Cut(query, "#")
	values, _ := url.ParseQuery(query) // What cannot be read is left out.
	return values
}
