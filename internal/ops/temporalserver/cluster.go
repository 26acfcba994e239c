package temporalserver

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	persistencespb "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/client"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/searchattribute/sadefs"
)

// registerCluster writes what the services expect to find in the file: Temporal's own namespace, and the record of the
// cluster with this start's address. It returns the cluster's settings.
func registerCluster(ctx context.Context, settings *config.Config, logger log.Logger) (*cluster.Config, error) {
	serializer, store := serialization.NewSerializer(), settings.Persistence.DataStores[storeName]
	factory := client.FactoryProvider(client.NewFactoryParams{
		DataStoreFactory: sql.NewFactory(*store.SQL, resolver.NewNoopResolver(), clusterName, logger, metrics.NoopMetricsHandler, serializer),
		Cfg:              &settings.Persistence, ClusterName: clusterName, MetricsHandler: metrics.NoopMetricsHandler, Logger: logger, Serializer: serializer})
	defer factory.Close()
	namespaces, err := factory.NewMetadataManager()
	if err != nil {
		return nil, err
	}
	defer namespaces.Close()
	if err := namespaces.InitializeSystemNamespaces(ctx, clusterName); err != nil {
		return nil, err
	}
	clusters, err := factory.NewClusterMetadataManager()
	if err != nil {
		return nil, err
	}
	defer clusters.Close()
	record, err := clusters.GetClusterMetadata(ctx, &persistence.GetClusterMetadataRequest{ClusterName: clusterName})
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		record = &persistence.GetClusterMetadataResponse{ClusterMetadata: &persistencespb.ClusterMetadata{
			ClusterName: clusterName, ClusterId: primitives.NewUUID().String(), HistoryShardCount: settings.Persistence.NumHistoryShards,
			FailoverVersionIncrement: 10, InitialFailoverVersion: 1, IsConnectionEnabled: true, UseClusterIdMembership: true}}
	} else if err != nil {
		return nil, err
	}
	record.ClusterAddress = settings.PublicClient.HostPort
	// The index is named after the file, so a folder that has been moved needs this anew.
	record.IndexSearchAttributes = map[string]*persistencespb.IndexSearchAttributes{store.GetIndexName(): sadefs.GetDBIndexSearchAttributes(nil)}
	saved, err := clusters.SaveClusterMetadata(ctx, &persistence.SaveClusterMetadataRequest{ClusterMetadata: record.ClusterMetadata, Version: record.Version})
	if err == nil && !saved {
		err = errors.New("the record of its cluster was not saved")
	}
	return &cluster.Config{FailoverVersionIncrement: record.FailoverVersionIncrement, MasterClusterName: clusterName, CurrentClusterName: clusterName,
		ClusterInformation: map[string]cluster.ClusterInformation{clusterName: *cluster.ClusterInformationFromDB(record)}}, err
}
