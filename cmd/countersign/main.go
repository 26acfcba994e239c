// Command countersign is the server, and its command-line client.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/script"
)

func main() {
	script.Main()
	os.Exit(cli.Execute(newRoot()))
}

func newRoot() *cobra.Command {
	root := cli.NewRoot(startDemoServer)
	root.AddCommand(serveCommand(), workerCommand(), doctorCommand())
	addCareCommands(root)
	return root
}
