// Command countersign is the server, and its command-line client.
package main

import (
	"os"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/script"
)

func main() {
	script.Main()
	root := cli.NewRoot(startDemoServer)
	root.AddCommand(serveCommand(), workerCommand(), doctorCommand())
	addCareCommands(root)
	os.Exit(cli.Execute(root))
}
