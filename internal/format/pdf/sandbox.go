package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// maxMemory is the memory that reading a PDF may take.
	maxMemory = 256 << 20
	// maxTime is the time that reading a PDF may take, beside that for its pages.
	maxTime = 20 * time.Second
	// timePerPage is the further time for each page that has been read, which is about twice what a full one takes.
	timePerPage   = 40 * time.Millisecond
	wasmPageBytes = 64 << 10
)

var (
	errEncrypted = errors.New("the PDF is encrypted; save a copy without a password")
	errDamaged   = fmt.Errorf("the PDF is damaged, or needs more than %d MiB of memory; export it again", maxMemory>>20)
	errSlow      = fmt.Errorf("the PDF takes more than %s, and %s for each page, to read; split it, or save it as text", maxTime, timePerPage)
)

// shared is the process's one sandbox, so that many PDFs at once do not multiply maxMemory.
var shared = newSandbox()

// Compile starts to compile PDFium in the background, so that not even a long first PDF is read slowly.
func Compile() { shared.compile() }

// sandbox runs a fresh PDFium in WebAssembly for each PDF, with no files and no network. Strangers write the PDFs,
// and a parser in Go could be neither stopped in a loop nor held to a limit on memory.
//
// Compiling PDFium takes seconds. Until that is done it is interpreted, which starts at once and is ten times slower.
type sandbox struct {
	inUse    sync.Mutex
	compiler wazero.RuntimeConfig
	// compile starts the compiler once, and returns a context that ends when it is done.
	compile func() context.Context
}

func newSandbox() *sandbox {
	s := &sandbox{compiler: wazero.NewRuntimeConfig().WithCompilationCache(wazero.NewCompilationCache())}
	s.compile = sync.OnceValue(func() context.Context {
		compiling, done := context.WithCancel(context.Background())
		go func() {
			defer done()
			// One core is left for the interpreter and the server. A failure is met again, and reported, by the next PDF.
			if pool, err := start(experimental.WithCompilationWorkers(compiling, runtime.GOMAXPROCS(0)-1), s.compiler); err == nil {
				_ = pool.Close()
			}
		}()
		return compiling
	})
	return s
}

// open calls use with the open PDF. If the compiler is done before the interpreter, it calls use again from the start.
// So it does if the interpreter runs out of time, which on a busy machine says nothing about the PDF.
func (s *sandbox) open(content []byte, use func(*file) error) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	if compiling := s.compile(); compiling.Err() == nil {
		err := run(compiling, wazero.NewRuntimeConfigInterpreter(), content, use)
		if err == nil || compiling.Err() == nil && !errors.Is(err, errSlow) {
			return err
		}
		<-compiling.Done()
	}
	return run(context.Background(), s.compiler, content, use)
}

func start(ctx context.Context, engine wazero.RuntimeConfig) (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: engine.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(maxMemory / wasmPageBytes).WithCloseOnContextDone(true),
		// The default would mount the whole disk.
		FSConfig: wazero.NewFSConfig(),
	})
}

func run(ctx context.Context, engine wazero.RuntimeConfig, content []byte, use func(*file) error) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	deadline, timer := time.Now().Add(maxTime), time.AfterFunc(maxTime, stop)
	defer timer.Stop()
	pageDone := func() {
		deadline = deadline.Add(timePerPage)
		timer.Reset(time.Until(deadline))
	}
	pool, err := start(ctx, engine)
	if err != nil {
		return fmt.Errorf("the PDF reader did not start (%w); save it as text", err)
	}
	defer func() { _ = pool.Close() }()
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
		if err != nil && ctx.Err() != nil {
			err = errSlow
		}
	}()
	instance := must(pool.GetInstanceWithContext(ctx))
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &content})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return errEncrypted
	}
	if err != nil {
		return errDamaged
	}
	return use(&file{Pdfium: instance, document: opened.Document, stopped: ctx.Err, pageDone: pageDone})
}

// file is a PDF that is open in the sandbox.
type file struct {
	pdfium.Pdfium
	document references.FPDF_DOCUMENT
	// form is empty until a page has a field.
	form     references.FPDF_FORMHANDLE
	stopped  func() error
	pageDone func()
	// columns are those of the widest table on the page that was read last.
	columns []box
}

// must unwraps PDFium's answer to a call that fails only if the file is damaged or a limit is reached. The sandbox
// turns the panic into an error, which spares each of a hundred such calls the same check.
func must[Answer any](answer Answer, err error) Answer {
	if err != nil {
		panic(err)
	}
	return answer
}

// checkTime lets the time limit end a long loop that makes no call to PDFium.
func (f *file) checkTime() { must(f, f.stopped()) }
