package api

import (
	"context"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/countersign/countersign/domain"
)

type health struct {
	Status string `json:"status"`
}

func (a *api) health(router *echo.Echo) {
	route(a, get("/server", "getServer", "Read the server's version, signing key and models"),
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
	document := sync.OnceValues(a.huma.OpenAPI().MarshalJSON)
	router.GET("/openapi.json", func(c echo.Context) error {
		body, err := document()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, body)
	})
}
