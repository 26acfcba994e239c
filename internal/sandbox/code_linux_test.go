package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/sandbox"
	"github.com/countersign/countersign/internal/testing/storetest"
)

var limits = sandbox.Limits{Time: time.Minute, Memory: 128 << 20, Disk: 16 << 20, Output: 1 << 20, Spawns: 32}

func needSandbox(t testing.TB) {
	t.Helper()
	storetest.SkipIfShort(t, "bubblewrap")
	if err := sandbox.Check(); err != nil {
		storetest.Missing(t, err.Error())
	}
}

func run(t testing.TB, interpreter, source string, files ...sandbox.File) sandbox.Outcome {
	t.Helper()
	needSandbox(t)
	return storetest.Must(sandbox.Sandbox{}.Run(t.Context(), sandbox.Code{Interpreter: interpreter, Source: source, Files: files, Limits: limits}))(t)
}

// openFolder is one that any user could read, so that only the sandbox can be what keeps code out of it.
func openFolder(t testing.TB, files map[string]string) string {
	folder := storetest.Must(os.MkdirTemp("", "countersign-sandbox-"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	require.NoError(t, os.Chmod(folder, 0o755)) //nolint:gosec // That is the point.
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))  //nolint:gosec // Likewise.
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644)) //nolint:gosec // Likewise.
	}
	return folder
}

func TestCodeGetsItsFilesAndLeavesOthers(t *testing.T) {
	t.Parallel()
	outcome := run(t, "bash", `cat "pris é.txt"; echo oops >&2; printf 'b\0' >out.bin; ln out.bin twin.bin; mkdir -p deep/er; echo x >deep/er/x; ln -s /usr/bin/env link; mkfifo pipe
		sleep 600 & exit 3`, sandbox.File{Name: "pris é.txt", Content: []byte("a")})
	assert.Equal(t, []any{3, "a", "oops\n", ""}, []any{outcome.ExitCode, outcome.Stdout, outcome.Stderr, outcome.Stopped})
	assert.ElementsMatch(t, []sandbox.File{{Name: "pris é.txt", Content: []byte("a")}, {Name: "out.bin", Content: []byte("b\x00")}, {Name: "twin.bin", Content: []byte("b\x00")}}, outcome.Files)
	assert.ElementsMatch(t, []string{"deep", "link", "pipe"}, outcome.Others)
}

func TestOrdinaryPythonWorks(t *testing.T) {
	t.Parallel()
	outcome := run(t, "python3", `import helper, multiprocessing, subprocess, tempfile, time
table = b"x" * (60 << 20) # Its workers share it, so it counts once.
with multiprocessing.Pool(3) as pool, tempfile.TemporaryFile():
    time.sleep(0.2)
    print(pool.map(helper.twice, [1, 2]), subprocess.getoutput("echo é"))`, sandbox.File{Name: "helper.py", Content: []byte("def twice(n): return 2 * n")})
	assert.Equal(t, "[2, 4] é\n", outcome.Stdout, outcome.Stderr)
	assert.Empty(t, outcome.Others)
}

func TestCodeReachesNothingOfOurs(t *testing.T) {
	needSandbox(t)
	t.Setenv("MODEL_KEY", "in-our-environment")
	outside, packages := openFolder(t, map[string]string{"note": "outside"}), openFolder(t, map[string]string{"library": "given", "data/owner.token": "private"})
	var connections atomic.Int32
	listen := func(network, address string) net.Addr {
		listener := storetest.Must(new(net.ListenConfig).Listen(t.Context(), network, address))(t)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			if _, err := listener.Accept(); err == nil {
				connections.Add(1)
			}
		}()
		return listener.Addr()
	}
	source := fmt.Sprintf(`import glob, mmap, os, socket
def tries(name, do):
    try: print(name, do())
    except OSError: print(name, "refused")
tries("given", lambda: open(%[1]q + "/library").read())
tries("private", lambda: open(%[1]q + "/data/owner.token").read())
tries("outside", lambda: open(%[2]q + "/note").read())
tries("port", lambda: socket.create_connection(("127.0.0.1", %[3]d)))
tries("socket", lambda: socket.socket(socket.AF_UNIX).connect("\0" + %[4]q))
tries("memfd", lambda: os.memfd_create("unseen"))
tries("shared", lambda: mmap.mmap(-1, 4096))
tries("zero", lambda: mmap.mmap(os.open("/dev/zero", os.O_RDWR), 4096))
print("writable", [folder for folder in ["/", "/usr", "/etc", "/dev", %[1]q, "."] if os.access(folder, os.W_OK)])
print("processes", len(glob.glob("/proc/[0-9]*")), "interfaces", [name for _, name in socket.if_nameindex()])
print("environment", any(b"in-our" in open(path, "rb").read() for path in glob.glob("/proc/[0-9]*/environ")))
print("namespace", os.system("unshare --user true 2>/dev/null") == 0)`,
		packages, outside, listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port, listen("unix", "@"+outside).String()[1:])
	outcome := storetest.Must(sandbox.Sandbox{Private: []string{filepath.Join(packages, "data")}}.Run(t.Context(),
		sandbox.Code{Interpreter: "python3", Source: source, Folders: []string{packages}, Limits: limits}))(t)
	assert.Equal(t, "given given\nprivate refused\noutside refused\nport refused\nsocket refused\nmemfd refused\nshared refused\nzero refused\nwritable ['.']\n"+
		"processes 2 interfaces ['lo']\nenvironment False\nnamespace False\n", outcome.Stdout, outcome.Stderr)
	assert.Zero(t, connections.Load())
}

func TestEachLimitEndsCodeWithItsReason(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ interpreter, source, reason string }{
		"one huge allocation":   {"python3", "bytearray(10**11)", "128 MiB of memory"},
		"growing":               {"python3", "import time\nheld = bytearray(b'x') * (200 << 20)\ntime.sleep(600)", "128 MiB of memory"},
		"memory over processes": {"bash", "for i in 1 2 3 4; do python3 -c 'import time; held = b\"x\" * (50 << 20); time.sleep(600)' & done; wait", "128 MiB of memory"},
		"processes":             {"bash", "while :; do sleep 600 & done", "32 processes"},
		"processes in Python":   {"python3", "import subprocess\nwhile True: subprocess.Popen(['sleep', '600'])", "32 processes"},
		"one large file":        {"python3", "open('big', 'wb').write(bytes(40 << 20))", "16 MiB"},
		"a full disk":           {"bash", "while :; do head -c 1M /dev/zero >/tmp/$RANDOM; done", "16 MiB"},
		"empty files":           {"python3", "import itertools\nfor i in itertools.count(): open(str(i), 'w').close()", "10000 files"},
		"files with holes":      {"bash", "truncate -s 15M a b c", "16 MiB"},
		"output":                {"bash", "yes", "printed more than the limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := run(t, tc.interpreter, tc.source)
			assert.Contains(t, outcome.Stopped, tc.reason, outcome.Stderr)
			assert.NotZero(t, outcome.ExitCode)
			assert.Empty(t, outcome.Files)
			assert.Less(t, len(outcome.Stdout), 25<<10)
		})
	}
}

// Until bubblewrap has built the walls, its child does not die with it.
func TestCodeThatIsCancelledAsItStartsEnds(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	for round := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*100*time.Microsecond)
		ended := make(chan error, 1)
		go func() {
			_, err := sandbox.Sandbox{}.Run(ctx, sandbox.Code{Interpreter: "bash", Source: "sleep 150", Limits: limits})
			ended <- err
		}()
		select {
		case err := <-ended:
			require.ErrorIs(t, err, context.DeadlineExceeded)
		case <-time.After(time.Minute):
			t.Fatalf("the code of round %d outlived its context", round)
		}
		cancel()
	}
}

func TestEndlessCodeEndsAtItsTimeOrWhenCancelled(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	const marker = "86399.25"
	running := func() bool {
		for _, path := range storetest.Must(filepath.Glob("/proc/[0-9]*/cmdline"))(t) {
			if line, _ := os.ReadFile(path); string(line) == "sleep\x00"+marker+"\x00" {
				return true
			}
		}
		return false
	}
	code := sandbox.Code{Interpreter: "bash", Source: "trap '' TERM; setsid sleep " + marker + " & while :; do :; done", Limits: limits}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		assert.Eventually(t, running, time.Minute, 10*time.Millisecond)
		cancel()
	}()
	_, err := sandbox.Sandbox{}.Run(ctx, code)
	require.ErrorIs(t, err, context.Canceled)
	assert.Eventually(t, func() bool { return !running() }, time.Minute, 10*time.Millisecond)

	code.Limits.Time = 300 * time.Millisecond
	assert.Equal(t, "it ran for longer than the limit of 300ms", storetest.Must(sandbox.Sandbox{}.Run(t.Context(), code))(t).Stopped)
}

func TestLongOutputKeepsItsStartAndItsEnd(t *testing.T) {
	t.Parallel()
	printed := run(t, "bash", "seq 100000").Stdout
	assert.True(t, strings.HasPrefix(printed, "1\n2\n") && strings.HasSuffix(printed, "\n100000\n"))
	assert.Contains(t, printed, "[564319 bytes are left out here]")
}

func BenchmarkSandbox(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, exec.CommandContext(b.Context(), "/usr/bin/python3", "-c", "print(1)").Run())
		}
	})
	b.Run("confined", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, "1\n", run(b, "/usr/bin/python3", "print(1)", sandbox.File{Name: "sheet.xlsx", Content: make([]byte, 1<<20)}).Stdout)
		}
	})
}
