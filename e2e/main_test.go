// Package e2e tests the built binary, with real Temporal and real databases. Only Gmail and the model are faked.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/countersign/countersign/internal/testing/binarytest"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// binary is the program under test.
var binary string

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	// These tests mostly wait on leases and timers, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	if flag.Parse(); testing.Short() {
		fmt.Println("-short does not build the program, which these tests run")
		return 0
	}
	dir, err := os.MkdirTemp("", "countersign-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if binary, err = binarytest.Build(context.Background(), dir, "-tags=e2e"); err != nil {
		fmt.Println(err)
		return 1
	}
	return storetest.Main(m)
}
