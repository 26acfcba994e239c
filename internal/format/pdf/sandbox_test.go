package pdf

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// WaitForCompiler lets a benchmark leave out the interpreter.
func WaitForCompiler() { <-shared.compile().Done() }

// stillCompiling returns a sandbox whose compiler is done only when the test says so.
func stillCompiling(t *testing.T) (s *sandbox, done func(), form []byte) {
	t.Helper()
	form, err := os.ReadFile("testdata/form.pdf")
	require.NoError(t, err)
	compiling, done := context.WithCancel(t.Context())
	return &sandbox{compile: func() context.Context { return compiling }}, done, form
}

func TestFirstPDFDoesNotWaitForTheCompiler(t *testing.T) {
	t.Parallel()
	s, _, form := stillCompiling(t)
	interpreted, err := s.read(form)
	require.NoError(t, err)
	WaitForCompiler()
	compiled, err := Read(form)
	require.NoError(t, err)
	assert.Equal(t, compiled, interpreted)
}

func TestCompilerTakesOverFromTheInterpreter(t *testing.T) {
	t.Parallel()
	WaitForCompiler()
	s, done, form := stillCompiling(t)
	s.compiler = shared.compiler
	begun, pages := 0, 0
	require.NoError(t, s.open(form, func(f *file) error {
		begun++
		done()
		pages = f.pageCount()
		return nil
	}))
	assert.Equal(t, []int{2, 1}, []int{begun, pages})
}

func TestPDFThatIsTooSlowToInterpretWaitsForTheCompiler(t *testing.T) {
	t.Parallel()
	WaitForCompiler()
	s, done, form := stillCompiling(t)
	s.compiler = shared.compiler
	begun := 0
	require.NoError(t, s.open(form, func(*file) error {
		if begun++; begun == 1 {
			time.AfterFunc(200*time.Millisecond, done)
			return errSlow
		}
		return nil
	}))
	assert.Equal(t, 2, begun)
}

// BenchmarkFirstRead is the first PDF after a start, while the compiler runs beside it.
func BenchmarkFirstRead(b *testing.B) {
	content, err := os.ReadFile("testdata/libreoffice.pdf")
	require.NoError(b, err)
	for b.Loop() {
		s := newSandbox()
		_, err := s.read(content)
		require.NoError(b, err)
		b.StopTimer()
		<-s.compile().Done()
		b.StartTimer()
	}
}
