package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mileusna/useragent"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
	"github.com/countersign/countersign/internal/format/webaddress"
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

// A browser sends a cookie to every port of its host, so on loopback every other local server would get ours.
// There the cookie is sealed with a key that only the browser's service worker holds, since a worker belongs to
// one port. The worker adds the key to each request in this header. See assets/worker.js.
const browserKeyHeader = "Countersign-Browser-Key"

func (r *request) browserKey() string { return r.Header.Get(browserKeyHeader) }

// lacksKey reports whether this is a browser on loopback whose worker has not added its key. Only browsers say what a request is for.
func (r *request) lacksKey() bool {
	return r.browserKey() == "" && r.Header.Get("Sec-Fetch-Dest") != "" && webaddress.Loopback(hostOf(r.Request))
}

// requireKey comes before a sign-in is made, so that a refusal uses up no link.
func (r *request) requireKey() error {
	if r.lacksKey() {
		return domain.Errorf(domain.CodeForbidden, "signing in on this machine needs JavaScript and service workers, which keep the sign-in from other local servers; allow them, go back and try again")
	}
	return nil
}

func (a *app) keepSignIn(r *request, secret string) {
	if key := r.browserKey(); key != "" {
		secret = a.control.SealSignIn(secret, key)
	}
	a.setCookie(r, a.cookie, secret, int(domain.SignInLife.Seconds()))
}

// keptSignIn returns the secret in the cookie, and seals one that is not sealed as soon as the browser has a key.
func (a *app) keptSignIn(r *request) (string, error) {
	cookie, err := r.Cookie(a.cookie)
	switch {
	case err != nil:
		return "", domain.Errorf(domain.CodeUnauthenticated, "not signed in")
	case !strings.HasPrefix(cookie.Value, "cs_"):
		return a.control.OpenSignIn(cookie.Value, r.browserKey())
	case r.browserKey() != "":
		a.keepSignIn(r, cookie.Value)
	}
	return cookie.Value, nil
}

// setCookie is Lax, not Strict, so that a link from elsewhere opens signed in. No GET changes anything.
func (a *app) setCookie(r *request, name, secret string, seconds int) {
	http.SetCookie(r.w, &http.Cookie{ //nolint:gosec // Secure follows the public address; loopback has no TLS.
		Name: name, Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: a.secure(), SameSite: http.SameSiteLaxMode,
	})
}
