package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	plugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/workflows"
)

// retention is how long the embedded Temporal shows a finished workflow. Countersign's own records outlast it.
const retention = 7 * 24 * time.Hour

// sqliteAt names the attributes without an underscore, or they would be ignored.
func sqliteAt(file string) *config.SQL {
	return &config.SQL{PluginName: plugin.PluginName, DatabaseName: (&url.URL{Path: filepath.ToSlash(file)}).EscapedPath(),
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": "WAL", "synchronous": "FULL"}}
}

func withSideFiles(file string) []string { return []string{file, file + "-wal", file + "-shm"} }

// prepareFile makes sure that the file has this server's schema, which Temporal neither checks nor migrates.
// Any other is set aside: the sweep starts new workflows for the open runs.
func prepareFile(file string) error {
	want, err := schemaHash()
	if err != nil {
		return err
	}
	stamp := file + ".schema"
	have, _ := os.ReadFile(filepath.Clean(stamp)) // No stamp is a mismatch.
	info, err := os.Stat(file)
	if err == nil && info.Size() > 0 && domain.Digest(have) == want {
		return nil
	}
	if err == nil {
		slog.Warn("the embedded Temporal's file has another schema and is set aside; open runs will go on", "file", file+".old")
	}
	// The stamp is written last, so that a half-made schema is set aside in its turn.
	if err := datadir.Write(stamp, nil); err != nil {
		return err
	}
	aside := withSideFiles(file + ".old")
	for i, path := range withSideFiles(file) {
		if err := os.Rename(path, aside[i]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := create(file); err != nil {
		return err
	}
	return datadir.Write(stamp, []byte(want))
}

// create builds the file in place: Temporal never closes it, and Windows does not rename an open file.
func create(file string) error {
	// SQLite would let everyone read a file that it makes, and gives the files beside it the mode of this one.
	if err := datadir.Write(file, nil); err != nil {
		return err
	}
	settings := sqliteAt(file)
	if err := sqlite.SetupSchema(settings); err != nil {
		return err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return sqlite.CreateNamespaces(settings, namespace)
}

// keepPrivate closes the database and the log to other users, who can look into a data folder that its owner made by hand.
func keepPrivate(file, logFile string) error {
	made, err := os.OpenFile(filepath.Clean(logFile), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	for _, path := range append(withSideFiles(file), logFile) {
		if failed := os.Chmod(path, 0o600); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, made.Close())
}

// addSearchAttributes gives the namespace those of the workflow's search attributes that it lacks. It writes to the file
// before the server starts, since a running server would refuse them until its caches had caught up.
func addSearchAttributes(file string) error {
	db, err := sql.NewSQLDB(sqlplugin.DbKindUnknown, sqliteAt(file), resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // The one write has been committed by then.
	rows, err := db.SelectFromNamespace(context.Background(), sqlplugin.NamespaceFilter{Name: new(Namespace)})
	if err != nil {
		return err
	}
	row, serializer := &rows[0], serialization.NewSerializer()
	namespace, err := serializer.NamespaceDetailFromBlob(persistence.NewDataBlob(row.Data, row.DataEncoding))
	if err != nil {
		return err
	}
	namespace.Config.CustomSearchAttributeAliases = withKeywords(namespace.Config.CustomSearchAttributeAliases, workflows.StatusAttribute, workflows.ReasonAttribute)
	blob, err := serializer.NamespaceDetailToBlob(namespace)
	if err != nil {
		return err
	}
	row.Data, row.DataEncoding = blob.GetData(), blob.GetEncodingType().String()
	_, err = db.UpdateNamespace(context.Background(), row)
	return err
}

// keywordColumns is how many search attributes of type Keyword the file has room for.
const keywordColumns = 10

// withKeywords gives each name that has no column a free one, as long as there are any. The map is from columns to names.
func withKeywords(existing map[string]string, names ...string) map[string]string {
	columns := map[string]string{}
	maps.Copy(columns, existing)
	for _, name := range names {
		for i := 1; i <= keywordColumns && !slices.Contains(slices.Collect(maps.Values(columns)), name); i++ {
			if column := fmt.Sprintf("Keyword%02d", i); columns[column] == "" {
				columns[column] = name
			}
		}
	}
	return columns
}

func schemaHash() (domain.Digest, error) {
	executions, executionsErr := fs.ReadFile(schema.Assets(), "sqlite/v3/temporal/schema.sql")
	visibility, visibilityErr := fs.ReadFile(schema.Assets(), "sqlite/v3/visibility/schema.sql")
	return domain.DigestOf(append(executions, visibility...)), errors.Join(executionsErr, visibilityErr)
}
