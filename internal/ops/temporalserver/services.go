package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/server/chasm"
	"go.temporal.io/server/client"
	"go.temporal.io/server/common/archiver/provider"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/client"
	"go.temporal.io/server/common/persistence/visibility"
	elasticsearch "go.temporal.io/server/common/persistence/visibility/store/elasticsearch/client"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/resource"
	"go.temporal.io/server/common/rpc/auth"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/common/searchattribute"
	"go.temporal.io/server/common/telemetry"
	"go.temporal.io/server/common/wideevents"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/history/replication"
	"go.temporal.io/server/service/history/tasks"
	"go.temporal.io/server/service/matching"
	"go.uber.org/fx"
	"google.golang.org/grpc"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 5 * time.Minute
)

// services are Temporal's matching, history and frontend services, in the order in which they start.
//
// They are put together here because temporal.NewServer also links Temporal's worker service, which we never run, and with it
// the clients of Kubernetes and of several clouds. After an upgrade of Temporal, compare this file and cluster.go with its temporal/fx.go.
type services []*fx.App

func startServices(settings *config.Config, hosts map[primitives.ServiceName]static.Hosts, logger log.Logger) (services, error) {
	tls, err := encryption.NewTLSConfigProviderFromConfig(settings.Global.TLS, metrics.NoopMetricsHandler, logger, nil)
	if err != nil {
		return nil, err
	}
	shared := fx.Options(
		fx.NopLogger, resource.DefaultOptions, chasm.Module, withoutTelemetry, withoutExtensions,
		// Without static hosts, a restart after a crash waits a minute for the dead members to answer.
		static.MembershipModule(hosts),
		fx.Supply(settings, settings.Persistence, settings.ClusterMetadata),
		supply[log.Logger](logger), supply[dynamicconfig.Client](tuning), supply[encryption.TLSConfigProvider](tls),
		supply[resolver.ServiceResolver](resolver.NewNoopResolver()), supply[tasks.TaskCategoryRegistry](tasks.NewDefaultTaskCategoryRegistry()),
		// The certificate is all that a caller needs.
		supply[authorization.Authorizer](authorization.NewNoopAuthorizer()), supply[authorization.ClaimMapper](authorization.NewNoopClaimMapper()),
		fx.Provide(resource.DefaultSnTaggedLoggerProvider, persistence.FactoryProvider, client.NewFactoryProvider),
	)
	all := services{
		fx.New(shared, fx.Supply(primitives.MatchingService), matching.Module),
		fx.New(shared, fx.Supply(primitives.HistoryService), history.QueueModule, history.Module, replication.Module),
		fx.New(shared, fx.Supply(primitives.FrontendService), frontend.Module, supply[[]grpc.UnaryServerInterceptor](nil)),
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for _, service := range all {
		if err := service.Start(ctx); err != nil {
			// Those before it are left to end with the process. One that is stopped so soon after its start exits it, and the error is lost.
			return nil, err
		}
	}
	return all, nil
}

func (s services) stop() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	for _, service := range slices.Backward(s) {
		if failure := service.Stop(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("stop the embedded Temporal server: %w", failure))
		}
	}
	return err
}

var withoutTelemetry = fx.Options(
	supply[metrics.Handler](metrics.NoopMetricsHandler), supply[trace.TracerProvider](telemetry.NoopTracerProvider),
	supply[propagation.TextMapPropagator](propagation.TraceContext{}),
	fx.Provide(wideevents.NoopLogger, telemetry.NewServerStatsHandler, telemetry.NewClientStatsHandler, metrics.NewServerStatsHandler),
)

// withoutExtensions leaves empty each place where Temporal takes code of its host's.
var withoutExtensions = fx.Options(
	supply[persistence.AbstractDataStoreFactory](nil), supply[visibility.VisibilityStoreFactory](nil), supply[elasticsearch.Client](nil),
	supply[provider.CustomHistoryArchiverFactory](nil), supply[provider.CustomVisibilityArchiverFactory](nil),
	supply[authorization.JWTAudienceMapper](nil), supply[auth.TokenProvider](nil), supply[searchattribute.Mapper](nil), supply[resource.NamespaceLogger](nil),
	supply[[]grpc.StreamServerInterceptor](nil),
)

// supply is fx.Supply for a value that is asked for by its interface, or is nil.
func supply[T any](value T) fx.Option { return fx.Provide(func() T { return value }) }
