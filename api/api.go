// Package api serves the HTTP API under /v1, its OpenAPI document, the health checks, and the /mcp endpoint through which
// an outside agent calls tools. A handler only translates between HTTP and a method of internal/control, which has all
// the rules. To add a route, call route with an operation, such as get(...), and that method inside one of the adapters
// in route.go. Huma then checks requests against the method's types, and describes the route in /openapi.json.
// Say who may call it in description.go.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/control"
)

// api is what the handlers share. Each of its methods that New calls registers one group of routes.
type api struct {
	huma    huma.API
	control *control.Control
}

// Paths are the patterns of an http.ServeMux that belong to the API's router. All other paths are pages.
var Paths = []string{"/v1/", "/mcp", "/healthz", "/readyz", "/openapi.json", "/.well-known/", "/oauth/register", "/oauth/token", "/oauth/revoke"}

// New returns the API's router.
func New(plane *control.Control) *echo.Echo {
	router := echo.New()
	router.HTTPErrorHandler = writeProblem
	router.Use(nameRoute, recoverPanic, checkRequest, authenticate(plane))

	config := huma.DefaultConfig("Countersign", plane.Version)
	config.Info.Description = description
	config.Servers = []*huma.Server{{URL: plane.PublicURL}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	// The docs page would load scripts from another host, and the hooks add a field to every reply.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.OnAddOperation = append(config.OnAddOperation, describeErrors, describeOperation)
	registerEnums(config.Components.Schemas)

	a := &api{humaecho.NewV4(router, config), plane}
	a.workItems()
	a.runs()
	a.reports()
	a.erasures()
	a.calls()
	a.events()
	a.search()
	a.audit()
	a.proposals()
	a.files()
	a.inbox()
	a.grants()
	a.routines()
	a.memories()
	a.questions()
	a.profiles()
	a.cases()
	a.evaluations()
	a.models()
	a.tokens()
	a.passkeys()
	a.people()
	a.tenants()
	a.policy()
	a.connections()
	a.logins()
	a.webhooks()
	a.server(router)
	a.oauth(router)
	router.Any("/mcp", a.serveMCP)
	return router
}

type health struct {
	Status string `json:"status"`
}

// server registers the routes that describe the server itself. Only the one under /v1 needs a token.
func (a *api) server(router *echo.Echo) {
	route(a, get("/server", "getServer", "Read the server's version and signing keys, and who the caller is"),
		func(_ context.Context, caller domain.Caller, _ *none) (domain.Server, error) {
			return a.control.Server(caller), nil
		})

	router.GET("/healthz", func(c echo.Context) error { return c.JSON(http.StatusOK, health{"ok"}) })
	router.GET("/readyz", func(c echo.Context) error {
		if err := a.control.Ready(c.Request().Context()); err != nil {
			return err
		}
		return c.JSON(http.StatusOK, health{"ready"})
	})
	document := sync.OnceValues(a.describe)
	router.GET("/openapi.json", func(c echo.Context) error {
		if err := admitStranger(c, a.control); err != nil {
			return err
		}
		body, err := document()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, body)
	})
}

// nameRoute sets the request's Pattern, as ServeMux does, so that a request can be logged and counted without its path.
func nameRoute(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Request().Pattern = c.Path()
		return next(c)
	}
}

// recoverPanic writes to our log, which is scrubbed, and not to echo's own.
var recoverPanic = middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true,
	LogErrorFunc: func(c echo.Context, err error, stack []byte) error {
		slog.ErrorContext(c.Request().Context(), "a request panicked", "cause", err, "stack", string(stack))
		return err
	}})
