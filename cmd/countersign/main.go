// Command countersign is the server and its command-line client in one program. This package wires the server's parts
// together, and has the commands that open the data folder or the database themselves: serve, worker, doctor, backup,
// restore, readmit and rotate. The commands that go through the API are in internal/cli. Tools and the providers of
// connections are listed in tools.go, and nowhere else.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/ops/datadir"
	"github.com/countersign/countersign/internal/ops/telemetry"
	"github.com/countersign/countersign/internal/script"
)

func main() {
	script.Main()
	os.Exit(cli.Execute(newRoot()))
}

// maintenanceGroup is the heading in help of the commands that work on the data folder and the database, and not through the API.
const maintenanceGroup = "maintenance"

func newRoot() *cobra.Command {
	root := cli.NewRoot(startDemoServer)
	root.AddCommand(serveCommand(), workerCommand(), doctorCommand())
	root.AddGroup(&cobra.Group{ID: maintenanceGroup, Title: "Look after an installation:"})
	for _, command := range []*cobra.Command{backupCommand(), restoreCommand(), readmitCommand(), rotateCommand(), resetPasskeysCommand()} {
		command.GroupID = maintenanceGroup
		root.AddCommand(command)
	}
	return root
}

const defaultListen = "127.0.0.1:7420"

// options are the flags of serve and worker. Each is also a COUNTERSIGN_* variable.
type options struct {
	dir              datadir.Dir
	configFile       string
	configIsHere     bool
	databaseURL      string
	temporalAddress  string
	model            string
	telemetryOptions telemetry.Options

	listen     string
	publicURL  string
	noWorker   bool
	drainDelay time.Duration
}

func (o *options) addSharedFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.configFile, "config", "", "config file (default: countersign.yaml here or in the data folder, if there is one)")
	flags.StringVar(&o.databaseURL, "database-url", "", "keep the records in this Postgres database, not in SQLite")
	flags.StringVar(&o.temporalAddress, "temporal-address", "", "use the Temporal server at this host:port, not the embedded one")
	flags.StringVar(&o.model, "model", "", "default model: one in the config, or else one at OPENAI_BASE_URL or OpenAI, with OPENAI_API_KEY")
	o.addTelemetryFlags(flags)
}

// loadConfig reads the config file, if there is one, and applies --model to it. It sets configFile to the file that it read.
func (o *options) loadConfig() (settings config.Config, err error) {
	here := existing(filepath.Base(o.dir.Config()))
	o.configIsHere = o.configFile == "" && here != ""
	o.configFile = cmp.Or(o.configFile, here, existing(o.dir.Config()))
	// A start without it would drop its Assurance rules, and void the grants and approvals of its tools.
	if last := o.dir.ConfigElsewhere(); o.configFile == "" && last != "" {
		return settings, fmt.Errorf("the last start read the config %s; start in that folder or give --config, or delete %s to do without it", last, o.dir.ConfigPath())
	}
	if o.configFile != "" {
		if settings, err = config.Load(o.configFile); err != nil {
			return settings, err
		}
	}
	if err := settings.Prefer(o.model); err != nil {
		return settings, err
	}
	return settings, checkPublicURL(o.publicURL)
}

// rememberConfig records a config that was found in the working folder, so that a start from another folder misses it and a backup holds it.
func (o *options) rememberConfig(context.Context) error {
	if !o.configIsHere {
		return os.RemoveAll(o.dir.ConfigPath())
	}
	path, err := filepath.Abs(o.configFile)
	if err != nil {
		return err
	}
	return datadir.Write(o.dir.ConfigPath(), []byte(path+"\n"))
}

func checkPublicURL(address string) error {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" && (parsed.RequestURI() != "/" || parsed.Fragment != "" || parsed.User != nil) {
		return errors.New("--public-url: must be a scheme and a host alone, such as https://countersign.example.org")
	}
	return config.CheckURL("--public-url", address)
}

func existing(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

func (o *options) addTelemetryFlags(flags *pflag.FlagSet) {
	flags.Var(&o.telemetryOptions.LogFormat, "log-format", "text or json; the log goes to standard error")
	flags.Var(&o.telemetryOptions.LogLevel, "log-level", "debug (also probes, assets and activities), info (a line for each request), warn or error")
	flags.StringVar(&o.telemetryOptions.MetricsListen, "metrics-listen", "", "serve Prometheus metrics at this host:port, to whoever has COUNTERSIGN_METRICS_TOKEN")
}

const sharedSetupHint = "more than one process needs --temporal-address and --database-url"

// shares reports whether this process can run beside others: it keeps neither the records nor Temporal in its folder.
func (o *options) shares() bool { return o.databaseURL != "" && o.temporalAddress != "" }
