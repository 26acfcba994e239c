package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// demoDir is a data folder that the demo may use, because no real installation is in it.
type demoDir struct {
	datadir.Dir
	temporary bool
}

// openDemoDir heeds only the flag: COUNTERSIGN_DATA_DIR names a real installation.
func openDemoDir(command *cobra.Command) (demoDir, error) {
	if flag := command.Flag("data-dir"); !flag.Changed || flag.Value.String() == "" {
		path, err := os.MkdirTemp("", "countersign-demo-")
		return demoDir{datadir.Dir(path), true}, err
	}
	dir, err := DataDir(command)
	if err != nil {
		return demoDir{}, err
	}
	d := demoDir{Dir: dir}
	marker := filepath.Join(string(dir), "demo.txt")
	used := slices.ContainsFunc([]string{dir.OwnerToken(), dir.Database(), dir.Temporal(), dir.Mailbox(), dir.SigningKey(), dir.SecretKey()}, exists)
	if usual, _ := datadir.Default(); dir == usual || exists(dir.Config()) || (used && !exists(marker)) {
		return d, d.refusal()
	}
	if err := dir.Create(); err != nil {
		return d, err
	}
	_, err = datadir.ReadOrCreate(marker, []byte("countersign demo made this folder, and may use it again.\n"))
	return d, err
}

func (d demoDir) refusal() error {
	return fmt.Errorf("%s is the folder of a real installation, which the demo leaves alone; give --data-dir a new folder", d.Dir)
}

// stock puts the sample mail in the mailbox, unless an account has been connected since the last demo.
func (d demoDir) stock(ctx context.Context, api *client.Client) error {
	for connection, err := range api.ListConnections(ctx) {
		if err != nil {
			return err
		}
		if connection.Status != domain.ConnectionNone {
			return d.refusal()
		}
	}
	return demo.Deliver(filepath.Join(d.Mailbox(), "inbox"))
}

func (d demoDir) close() error {
	if !d.temporary {
		return nil
	}
	err := os.RemoveAll(string(d.Dir))
	if runtime.GOOS == "windows" {
		return nil // It cannot remove the files that the embedded Temporal keeps open, which hold no content.
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path) //nolint:gosec // The person names the folder.
	return err == nil
}
