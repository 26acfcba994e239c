package temporalserver

import (
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

// uiPolicy allows the inline script and styles that the UI needs, and lets it reach no other host.
const uiPolicy = "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; " +
	"manifest-src data:; form-action 'self'; frame-ancestors 'self'; base-uri 'none'"

// UI returns the read-only web UI, to be served under a path. It opens no port and signs nobody in: that is for whoever serves it.
func (s *Server) UI(path string) http.Handler {
	build := sync.OnceValues(func() (http.Handler, error) { return s.buildUI(path) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, err := build()
		if err != nil {
			slog.ErrorContext(r.Context(), "Temporal's UI cannot start", "cause", err)
			http.Error(w, "Temporal's UI cannot start. The server's log has the cause.", http.StatusInternalServerError)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func (s *Server) buildUI(path string) (http.Handler, error) {
	certificate, key := s.credential.encoded()
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: s.Client.Address, PublicPath: path, EnableUI: true, DefaultNamespace: Namespace,
		TLS: config.TLS{CaData: certificate, CertData: certificate, KeyData: key, ServerName: loopback, EnableHostVerification: true},
		// The only switch of the UI that its server enforces.
		DisableWriteActions: true,
		// It would call a host outside.
		DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	router := echo.New()
	router.Pre(route.PublicPath(path), func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Response().Before(func() { c.Response().Header().Set("Content-Security-Policy", uiPolicy) })
			return next(c)
		}
	})
	route.SetRenderRoute(router, "/")
	return router, errors.Join(route.SetAPIRoutes(router, settings, nil), route.SetUIRoutes(router, path, assets, settings))
}
