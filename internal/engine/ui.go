package engine

import (
	"fmt"

	"github.com/temporalio/ui-server/v2/server"
	"github.com/temporalio/ui-server/v2/server/config"
	options "github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/server/common/testing/freeport"
)

func startUI(temporalAddress string) (address string, stop func()) {
	settings := &config.Config{
		TemporalGRPCAddress: temporalAddress, Host: loopback, Port: freeport.MustGetFreePort(),
		EnableUI: true, DefaultNamespace: Namespace, HideLogs: true,
		// The only switch of the UI that its server enforces.
		DisableWriteActions: true,
		// It would call a host outside.
		DisableNewsFetch: true,
		CORS:             config.CORS{CookieInsecure: true},
	}
	ui := server.NewServer(options.WithConfigProvider(settings))
	go func() { _ = ui.Start() }() // It reports a failure itself.
	return fmt.Sprintf("http://%s:%d", loopback, settings.Port), ui.Stop
}
