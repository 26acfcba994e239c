package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// CallbackPath is where the identity provider sends a browser back.
const CallbackPath = "/login/oidc/callback"

// maxDestination keeps an attempt within the size of a cookie.
const maxDestination = 400

// providerLink is on the public address, since the attempt's cookie must be where the provider sends the browser back.
// It is a link, since the content policy lets no form lead elsewhere.
func (a *app) providerLink(to control.Destination) string {
	if a.control.Issuer() == "" {
		return ""
	}
	query := url.Values{"next": {ownPath(to.Path)}}
	if to.Tenant != "" {
		query.Set("tenant", string(to.Tenant))
	}
	return a.control.PublicURL + "/login/oidc?" + query.Encode()
}

func (a *app) attemptCookie() string { return a.cookie + "_attempt" }

func (a *app) leaveForProvider(r *request) (string, error) {
	to := control.Destination{Tenant: domain.NormalName(domain.TenantName(r.Form.Get("tenant"))), Path: ownPath(r.Form.Get("next"))}
	if len(to.Path) > maxDestination {
		to.Path = "/"
	}
	if err := domain.CheckLine("tenant", string(to.Tenant)); err != nil {
		return "", err
	}
	address, attempt, err := a.control.BeginSignIn(r.Context(), to)
	if err == nil {
		a.setCookie(r, a.attemptCookie(), string(attempt), int(control.AttemptLife.Seconds()))
	}
	return address, err
}

func (a *app) returnFromProvider(r *request) error {
	if err := r.requireKey(); err != nil {
		return r.refused(err, a.loginPage)
	}
	cookie, _ := r.Cookie(a.attemptCookie()) // Without one, the attempt is refused.
	arrival, err := a.control.FinishSignIn(r.Context(), control.Attempt(cmp.Or(cookie, new(http.Cookie)).Value), r.URL.Query(), browserName(r.UserAgent()))
	if err != nil {
		r.Form.Set("next", arrival.Path)
		return r.refused(err, a.loginPage)
	}
	a.setCookie(r, a.attemptCookie(), "", -1)
	if arrival.Choices != nil {
		var links []option
		for _, tenant := range arrival.Choices {
			links = append(links, option{a.providerLink(control.Destination{Tenant: tenant.Name, Path: arrival.Path}), string(tenant.Name)})
		}
		return r.render(chooseTenantView(r, links))
	}
	a.keepSignIn(r, arrival.SignIn.Secret)
	http.Redirect(r.w, r.Request, ownPath(arrival.Path), http.StatusSeeOther)
	return nil
}

// providerName is the host, which is how people know their provider.
func providerName(issuer domain.Issuer) string {
	if address, err := url.Parse(string(issuer)); err == nil {
		return address.Host
	}
	return string(issuer)
}

// credential says with what someone acted.
func credential(by domain.Actor) string {
	return spelled(by.TokenName + through(by.Issuer))
}

func through(issuer domain.Issuer) string {
	return ifSet(issuer, func(issuer domain.Issuer) string { return " (through " + providerName(issuer) + ")" })
}
