package web

import (
	"net/http"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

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
