package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// mailConnection returns the connection that carries the person's mail. It is zero while their mail is in the local mailbox.
func mailConnection(connections []domain.Connection) domain.Connection {
	if i := slices.IndexFunc(connections, domain.Connection.CarriesMail); i >= 0 {
		return connections[i]
	}
	return domain.Connection{}
}

// mailProviders names what a person can move their mail to.
func mailProviders(connections []domain.Connection) string {
	var titles []string
	for _, connection := range connections {
		if connection.Mail {
			titles = append(titles, connection.Provider.Title())
		}
	}
	return strings.Join(titles, " or ")
}

// lacksLabelConsent reports whether mail_label was turned on after this mail account was connected.
func (view settings) lacksLabelConsent(connection domain.Connection) bool {
	return connection.Mail && connection.Status == domain.ConnectionConnected &&
		slices.ContainsFunc(view.tools, func(tool domain.Tool) bool { return tool.Name == domain.ToolMailLabel && !tool.Available })
}

// neededProvider returns the provider that one of these steps waits for, or "" if the step that waits is not among them.
func neededProvider(steps []domain.TimelineStep) domain.Provider {
	for _, step := range steps {
		if step.NeededProvider != "" {
			return step.NeededProvider
		}
	}
	return ""
}

func pathProvider(r *request) domain.Provider { return domain.Provider(r.PathValue("provider")) }

// connectForm is what the page that connects an account shows. It has a consent if the provider has no fields.
type connectForm struct {
	domain.Connection
	impact  domain.Impact
	consent domain.Consent
	// returned is the address at which the consent page has given its answer.
	returned       string
	direct, denied bool
}

// connectPage asks for a provider's fields, or is both ends of its consent. Coming back from a consent
// restricted fills in the form, since a GET decides nothing.
func (a *app) connectPage(r *request) error {
	connection, err := a.control.Connection(r.Context(), r.caller, pathProvider(r))
	if err != nil {
		return err
	}
	view := connectForm{Connection: connection}
	if connection.Mail {
		if view.impact, err = a.control.Impact(r.Context(), r.caller, domain.ImpactQuery{Of: domain.ImpactOfConnection}); err != nil {
			return err
		}
	}
	if len(connection.Fields) > 0 {
		return r.render(connectView(r, view))
	}
	// A desktop OAuth client may only redirect to loopback. From elsewhere that address fails to load, and is pasted.
	back := url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path}
	if view.direct = webaddress.Loopback(hostOf(r.Request)) && !a.secure(); !view.direct {
		back.Host = "127.0.0.1:53682"
	}
	if view.consent, err = a.control.BeginConsent(r.Context(), r.caller, connection.Provider, domain.ConsentRequest{RedirectURI: back.String()}); err != nil {
		return r.refused(err, a.settingsPage)
	}
	if view.denied = r.URL.Query().Has("error"); r.URL.Query().Has("state") && !view.denied {
		view.returned = r.URL.RequestURI()
	}
	return r.render(connectView(r, view))
}

func (a *app) connect(r *request) (string, error) {
	connection, err := a.control.Connection(r.Context(), r.caller, pathProvider(r))
	if err != nil {
		return "", err
	}
	fields := connection.Fields
	if len(fields) == 0 {
		fields = []domain.ConnectionField{{Name: "redirected_to"}}
	}
	answers := map[string]string{}
	for _, field := range fields {
		answers[field.Name] = r.line(field.Name)
		if err := domain.Require(field.Name, answers[field.Name], domain.CheckText); err != nil {
			return "", err
		}
	}
	_, err = a.control.Connect(r.Context(), r.caller, connection.Provider, answers)
	return "/settings", err
}

func (a *app) disconnect(r *request) (string, error) {
	_, err := a.control.Disconnect(r.Context(), r.caller, pathProvider(r))
	return "/settings", err
}
