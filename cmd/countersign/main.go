// Command countersign is the server, and its command-line client.
package main

import (
	"os"
	"runtime/debug"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/script"
)

func main() {
	script.Main()
	root := cli.NewRoot(version(), startDemoServer)
	root.AddCommand(serveCommand(), workerCommand(), doctorCommand())
	addCareCommands(root)
	os.Exit(cli.Execute(root))
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
