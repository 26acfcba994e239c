// Package web serves the pages. Like the API, it only translates: the rules are in internal/control.
package web

import (
	"net/http"
	"net/url"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// TemporalPath is where the embedded Temporal's UI is served, to the admins of the first tenant.
const TemporalPath = "/temporal"

type app struct {
	control *control.Control
	public  *url.URL
	cookie  string
}

// handler serves a request. An error that it returns is shown as a page of its own.
type handler func(*request) error

// command does what a form asks, and says where to go next.
type command func(*request) (next string, err error)

// New returns the pages. Cookies ignore ports, so the id of the first tenant keeps two servers on one host apart.
// It limits nobody: a sign-in says whose the pages are. Temporal is the embedded server's UI, or nil.
func New(plane *control.Control, first domain.TenantID, temporal http.Handler) (http.Handler, error) {
	public, err := url.Parse(plane.PublicURL)
	if err != nil {
		return nil, err
	}
	a := &app{control: plane, public: public, cookie: "countersign_" + string(first)}
	if a.secure() {
		a.cookie = "__Host-" + a.cookie
	}
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", revalidated(http.FileServerFS(assets)))
	mux.Handle("GET /login", a.open(a.loginPage))
	mux.Handle("POST /login", a.open(form(a.signIn, a.loginPage)))
	mux.Handle("GET /login/oidc", a.open(form(a.leaveForProvider, a.loginPage)))
	mux.Handle("GET "+CallbackPath, a.open(a.returnFromProvider))
	for pattern, serve := range a.routes() {
		mux.Handle(pattern, a.signedIn(serve))
	}
	for pattern, serve := range a.workRoutes() {
		mux.Handle(pattern, a.signedIn(only(domain.Caller.RequireOwner, serve)))
	}
	for pattern, serve := range a.adminRoutes() {
		mux.Handle(pattern, a.signedIn(only(domain.Caller.RequireAdmin, serve)))
	}
	if temporal != nil {
		ui := a.signedIn(only(domain.Caller.RequireServerAdmin, func(r *request) error {
			temporal.ServeHTTP(r.w, r.Request)
			return nil
		}))
		mux.Handle("GET "+TemporalPath+"/", ui)
		// The UI reads a workflow's current details with a query, which is a POST that changes nothing.
		mux.Handle("POST "+TemporalPath+"/api/v1/namespaces/{namespace}/workflows/{id}/query/{name}", ui)
	}
	return a.guard(mux)
}
