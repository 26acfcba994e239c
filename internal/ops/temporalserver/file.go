package temporalserver

import (
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/config"
	plugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// retention is how long Temporal's UI shows a finished workflow. Our own records outlast it.
const retention = 7 * 24 * time.Hour

// sqliteAt names the attributes without an underscore, or they would be ignored.
func sqliteAt(file string) *config.SQL {
	return &config.SQL{PluginName: plugin.PluginName, DatabaseName: (&url.URL{Path: filepath.ToSlash(file)}).EscapedPath(),
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": "WAL", "synchronous": "FULL"}}
}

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
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Rename(file+suffix, file+".old"+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

func schemaHash() (domain.Digest, error) {
	executions, executionsErr := fs.ReadFile(schema.Assets(), "sqlite/v3/temporal/schema.sql")
	visibility, visibilityErr := fs.ReadFile(schema.Assets(), "sqlite/v3/visibility/schema.sql")
	return domain.DigestOf(append(executions, visibility...)), errors.Join(executionsErr, visibilityErr)
}
