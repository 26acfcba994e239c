package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign/countersign/internal/format/webaddress"
)

// policy allows nothing but our own files: no inline script or style, no remote image, no framing.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// guard sets the headers of every page, and refuses another site's form and a name that is not ours.
func (a *app) guard(next http.Handler) (http.Handler, error) {
	origins := http.NewCrossOriginProtection()
	if err := origins.AddTrustedOrigin(a.public.Scheme + "://" + a.public.Host); err != nil {
		return nil, err
	}
	next = origins.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-DNS-Prefetch-Control", "off")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if !a.knownHost(hostOf(r)) {
			http.Error(w, "This server does not go by that name. To use it, start the server with --public-url.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}), nil
}

// knownHost stops DNS rebinding, which needs a name that the attacker controls. A bare address is no such name.
func (a *app) knownHost(host string) bool {
	return strings.EqualFold(host, a.public.Hostname()) || webaddress.Loopback(host) || net.ParseIP(host) != nil
}

func (a *app) secure() bool { return a.public.Scheme == "https" }

func hostOf(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }
