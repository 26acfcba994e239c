package api

import (
	"log/slog"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

// nameRoute does what ServeMux does, so that a request can be logged and counted without its path.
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
