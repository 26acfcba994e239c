package extract

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	pdfMemory     = 256 << 20
	pdfTime       = 20 * time.Second
	wasmPageBytes = 64 << 10
)

var (
	// oneSandbox keeps many PDFs at once from multiplying pdfMemory.
	oneSandbox sync.Mutex
	// sandboxConfig keeps the compiled PDFium, so that only the first PDF waits for it.
	sandboxConfig = sync.OnceValue(func() wazero.RuntimeConfig {
		return wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithCompilationCache(wazero.NewCompilationCache()).
			WithMemoryLimitPages(pdfMemory / wasmPageBytes).
			WithCloseOnContextDone(true)
	})
)

// inSandbox runs read on a fresh PDFium in WebAssembly, with no files and no network. Strangers write
// the PDFs, and a parser in Go could be neither stopped in a loop nor held to a limit on memory.
func inSandbox(read func(pdfium.Pdfium) (string, error)) (string, error) {
	oneSandbox.Lock()
	defer oneSandbox.Unlock()
	ctx, stop := context.WithCancel(experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)))
	defer stop()
	pool, err := webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, RuntimeConfig: sandboxConfig(), Stdout: io.Discard, Stderr: io.Discard,
		// The default would mount the whole disk.
		FSConfig: wazero.NewFSConfig(),
	})
	if err != nil {
		return "", fmt.Errorf("the PDF reader did not start (%w); save it as text", err)
	}
	defer func() { _ = pool.Close() }()

	defer time.AfterFunc(pdfTime, stop).Stop()
	engine, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("the PDF reader did not start (%w); save it as text", err)
	}
	text, err := read(engine)
	if err != nil && ctx.Err() != nil {
		return "", fmt.Errorf("the PDF takes more than %s to read; split it, or save it as text", pdfTime)
	}
	return text, err
}
