package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mileusna/useragent"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// signedIn serves a page to a browser that has signed in, and sends any other to do so first.
func (a *app) signedIn(serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, plain *http.Request) {
		r := &request{Request: plain, w: w}
		err := a.identify(r)
		if domain.CodeOf(err) == domain.CodeUnauthenticated {
			err = cmp.Or(a.control.AdmitStranger(r.RemoteAddr), err)
		}
		if domain.CodeOf(err) == domain.CodeUnauthenticated && plain.Header.Get("Content-Type") == "application/json" {
			http.Error(w, "This address is for browsers. The API is under /v1, and MCP is at /mcp.", http.StatusNotFound)
			return
		}
		if domain.CodeOf(err) == domain.CodeUnauthenticated {
			http.Redirect(w, plain, "/login?next="+url.QueryEscape(wanted(plain)), http.StatusSeeOther)
			return
		}
		if err == nil {
			err = r.serve(maxFormBytes, serve)
		}
		r.finish(err)
	})
}

func (a *app) identify(r *request) error {
	secret, err := a.keptSignIn(r)
	if err != nil {
		return err
	}
	if r.caller, err = a.control.Authenticate(r.Context(), domain.TokenSignIn, secret); err != nil {
		return err
	}
	if err := a.control.Admit(r.caller, r.lane()); err != nil {
		return err
	}
	r.waiting, err = a.control.InboxCount(r.Context(), r.caller)
	return cmp.Or(err, a.meetTeam(r))
}

// wanted is the page to come back to: for a form, the page that it was on.
func wanted(r *http.Request) string {
	if r.Method != http.MethodPost {
		return r.URL.RequestURI()
	}
	if from, err := url.Parse(r.Referer()); err == nil {
		return from.RequestURI()
	}
	return "/"
}

// ownPath returns a path only if it stays on this server. Browsers read a backslash as a slash, and drop tabs.
func ownPath(path string) string {
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// loginPage only shows a link's button. Previews fetch links, so fetching one must not use it up.
func (a *app) loginPage(r *request) error {
	next, link := ownPath(r.Form.Get("next")), r.URL.Query().Get("token")
	if link != "" && a.identify(&request{Request: r.Request, w: r.w}) == nil && a.spent(r, link) {
		http.Redirect(r.w, r.Request, next, http.StatusSeeOther) // The link in the terminal is how people come back.
		return nil
	}
	_, noCookie := r.Cookie(a.cookie)
	retry := r.lacksKey() && noCookie == nil && link == "" && r.problem == nil
	return r.render(loginView(r, login{link, next, a.providerLink(control.Destination{Path: next}), a.control.Issuer(), retry}))
}

func (a *app) spent(r *request, link string) bool {
	_, err := a.control.Authenticate(r.Context(), domain.TokenLink, link)
	return domain.CodeOf(err) == domain.CodeUnauthenticated
}

func (a *app) signIn(r *request) (string, error) {
	next := ownPath(r.Form.Get("next"))
	if err := r.requireKey(); err != nil {
		return next, err
	}
	issued, err := a.control.SignIn(r.Context(), strings.TrimSpace(r.text("token")), browserName(r.UserAgent()))
	if domain.CodeOf(err) == domain.CodeUnauthenticated {
		err = cmp.Or(a.control.AdmitStranger(r.RemoteAddr), err)
	}
	if err != nil {
		return next, err
	}
	a.keepSignIn(r, issued.Secret)
	return next, nil
}

func (a *app) signOut(r *request) (string, error) {
	_, err := a.control.RevokeToken(r.Context(), r.caller, r.caller.ID)
	if err == nil {
		a.setCookie(r, a.cookie, "", -1)
	}
	return "/login", err
}

// browserName tells sign-ins apart in a list and in the ledger.
func browserName(userAgent string) string {
	agent := useragent.Parse(userAgent)
	name := domain.Excerpt(domain.CleanText(cmp.Or(agent.Name, "A browser")), 40)
	if agent.OS == "" {
		return name
	}
	return name + " on " + agent.OS
}
