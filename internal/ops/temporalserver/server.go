// Package temporalserver runs a Temporal server and its web UI inside our own process, so that one binary is a whole
// installation. The server keeps its state in one SQLite file, listens on loopback, and answers only a client that has
// the certificate made at its start.
//
// Linking it is slow, so only the command imports it.
package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
)

// Namespace is the one namespace of the embedded server.
const Namespace = "default"

const (
	loopback    = "127.0.0.1"
	clusterName = "embedded"
	storeName   = "sqlite"
)

// Server is a running Temporal server.
type Server struct {
	// Client has its address, and the credential without which none of its ports answers.
	Client *envconfig.ClientConfigProfile

	services   services
	credential credential
}

// Start starts the server on this file. The caller must hold the lock of the file's folder.
func Start(file string) (*Server, error) {
	if err := prepareFile(file); err != nil {
		return nil, fmt.Errorf("prepare %s: %w", file, err)
	}
	logFile := filepath.Join(filepath.Dir(file), "temporal.log")
	if err := keepPrivate(file, logFile); err != nil {
		return nil, err
	}
	if err := addSearchAttributes(file); err != nil {
		return nil, damaged(file, err)
	}
	own, err := newCredential()
	if err != nil {
		return nil, err
	}
	settings, hosts := configure(file)
	settings.Global.TLS = own.forServer()
	logger := log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error", OutputFile: logFile}))
	// This also fills in defaults.
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if settings.ClusterMetadata, err = registerCluster(context.Background(), settings, logger); err != nil {
		return nil, damaged(file, err)
	}
	running, err := startServices(settings, hosts, logger)
	if err != nil {
		return nil, damaged(file, err)
	}
	return &Server{own.forClient(settings.PublicClient.HostPort), running, own}, nil
}

func damaged(file string, err error) error {
	return errors.Join(fmt.Errorf("start the embedded Temporal server; if %s is damaged, delete it, and open runs will go on", file), err)
}

// Stop stops the server.
func (s *Server) Stop() error { return s.services.stop() }

var tuning = dynamicconfig.StaticClient{
	// It would call a host outside.
	dynamicconfig.EnableServerVersionCheck.Key(): false,
	// At the default of 20, every activity waits about 50 ms.
	dynamicconfig.TransferProcessorMaxPollRPS.Key(): 2000,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():    2000,
	// Each of these costs every workflow task some work, for a feature that we do not use.
	dynamicconfig.ExternalPayloadsEnabled.Key(): false,
	dynamicconfig.EnableTransitionHistory.Key(): false,
	dynamicconfig.EnableChasm.Key():             false,
	// The cache counts entries, not bytes.
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 1000,
	// One worker needs one partition, and more only delay its tasks.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
}

func configure(file string) (*config.Config, map[primitives.ServiceName]static.Hosts) {
	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for _, name := range []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService} {
		port := freeport.MustGetFreePort()
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		hosts[name] = static.SingleLocalHost(net.JoinHostPort(loopback, strconv.Itoa(port)))
	}
	return &config.Config{
		Global: config.Global{Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback}},
		Persistence: config.Persistence{DefaultStore: storeName, VisibilityStore: storeName, NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{storeName: {SQL: sqliteAt(file)}}},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            services,
		PublicClient:        config.PublicClient{HostPort: hosts[primitives.FrontendService].Self},
	}, hosts
}
