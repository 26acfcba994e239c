package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

// settings is all that the settings page shows.
type settings struct {
	server          domain.Server
	connections     []domain.Connection
	tools           []domain.Tool
	models          []domain.ModelSpec
	usage           domain.OwnerUsage
	profiles        []domain.Profile
	tokens, signIns []domain.Token
	webhooks        []domain.Webhook
	mcp, inbox      string
}

func (a *app) settingsPage(r *request) error {
	connections, connectionErr := allPages(r, a.control.ListConnections)
	tools, toolsErr := allPages(r, a.control.Tools)
	usage, usageErr := a.control.Usage(r.Context(), r.caller)
	profiles, profilesErr := allPages(r, a.control.Profiles)
	tokens, tokensErr := allPages(r, a.control.Tokens)
	webhooks, webhooksErr := allPages(r, a.control.Webhooks)
	inbox, inboxErr := a.control.LocalInbox(r.caller)
	if err := domain.FirstError(ignoreForbidden(connectionErr), ignoreForbidden(inboxErr), ignoreForbidden(toolsErr), ignoreForbidden(usageErr), ignoreForbidden(profilesErr), tokensErr, ignoreForbidden(webhooksErr)); err != nil {
		return err
	}
	view := settings{server: a.control.Server(r.caller), connections: connections, tools: tools,
		models: a.control.Models(), usage: usage, profiles: profiles, webhooks: webhooks, mcp: a.mcpAddress(), inbox: inbox}
	for _, token := range slices.DeleteFunc(tokens, func(token domain.Token) bool { return !token.Valid(time.Now()) && !token.Suspended() }) {
		if token.Kind == domain.TokenSignIn {
			view.signIns = append(view.signIns, token)
		} else {
			view.tokens = append(view.tokens, token)
		}
	}
	return r.render(settingsView(r, view))
}

func (a *app) mcpAddress() string { return a.public.JoinPath("mcp").String() }

func (a *app) issueToken(r *request) error {
	budget, budgetErr := r.budget()
	rate, rateErr := r.number("requests_per_minute", domain.MaxRequestsPerMinute)
	if err := domain.FirstError(budgetErr, rateErr); err != nil {
		return r.refused(err, a.settingsPage)
	}
	return a.issue(r, domain.TokenRequest{Name: r.line("name"), Tools: r.tools(), Budget: budget, RequestsPerMinute: rate})
}

func (a *app) issuePersonalToken(r *request) error {
	return a.issue(r, domain.TokenRequest{Name: r.line("label"), Role: domain.TokenPersonal})
}

// issue creates a token. It answers with a page and not a redirect, since the secret is not stored and can be shown only
// now.
func (a *app) issue(r *request, request domain.TokenRequest) error {
	issued, err := a.control.CreateToken(r.Context(), r.caller, r.key(), request)
	if err != nil {
		return r.refused(err, a.settingsPage)
	}
	return r.render(issuedView(r, issued, a.control.PublicURL, a.mcpAddress()))
}

func (a *app) revokeToken(r *request) (string, error) {
	_, err := a.control.RevokeToken(r.Context(), r.caller, pathID[domain.TokenID](r))
	return "/settings", err
}

func (a *app) reinstateToken(r *request) (string, error) {
	_, err := a.control.ReinstateToken(r.Context(), r.caller, pathID[domain.TokenID](r))
	return "/settings", err
}

func (a *app) testWebhook(r *request) (string, error) {
	hook, err := a.control.TestWebhook(r.Context(), r.caller, pathID[domain.WebhookName](r))
	return "/settings?tested=" + url.QueryEscape(string(hook.Name)) + "#webhooks", err
}

func (a *app) setTimeZone(r *request) (string, error) {
	_, err := a.control.ChangePerson(r.Context(), r.caller, r.caller.Person.ID, domain.PersonChange{TimeZone: new(r.line("time_zone"))})
	return "/settings#time-zone", err
}

func (a *app) phonePage(r *request) error {
	link, err := a.control.SignInLink(r.Context(), r.caller, "")
	if err != nil {
		return err
	}
	code, err := newQR(link.URL)
	if err != nil {
		return err
	}
	return r.render(phoneView(r, link, code, !webaddress.Loopback(a.public.Hostname())))
}

// qr is a QR code as the parts of an inline SVG, which keeps its secret out of any image's address.
type qr struct{ viewBox, path string }

func newQR(text string) (qr, error) {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return qr{}, err
	}
	rows := code.Bitmap()
	var path strings.Builder
	for y, row := range rows {
		for x, dark := range row {
			if dark {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return qr{fmt.Sprintf("0 0 %d %[1]d", len(rows)), path.String()}, nil
}
