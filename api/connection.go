package api

import (
	"context"
	"net/http"

	"github.com/countersign/countersign/domain"
)

func (a *api) connections() {
	const path = "/connections/gmail"
	route(a, get(path, "getGmail", "Read the state of the Gmail connection"),
		func(ctx context.Context, caller domain.Caller, _ *none) (domain.Connection, error) {
			return a.control.Connection(ctx, caller)
		})
	route(a, post(path+"/consent", "beginGmailConsent", "Get the address at which to give consent"),
		func(_ context.Context, caller domain.Caller, in *struct{ Body domain.ConsentRequest }) (domain.Consent, error) {
			return a.control.BeginConsent(caller, in.Body)
		})
	route(a, operation{method: http.MethodPut, path: path, id: "connectGmail", summary: "Finish a consent, or import one given elsewhere"},
		func(ctx context.Context, caller domain.Caller, in *struct{ Body domain.ConnectRequest }) (domain.Connection, error) {
			return a.control.Connect(ctx, caller, in.Body)
		})
	route(a, operation{method: http.MethodDelete, path: path, id: "disconnectGmail", summary: "Forget and revoke the consent"},
		func(ctx context.Context, caller domain.Caller, _ *none) (domain.Connection, error) {
			return a.control.Disconnect(ctx, caller)
		})
}
