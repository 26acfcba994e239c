package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestDefinitionsServeLaterScripts(t *testing.T) {
	first := newRig(t, `
MARK = "!"; WORDS = {"en": "Dear"}
rows = [echo()]
count = 0
count += 1
seen = []
seen.append(1)
def greet(name, mark=MARK):
    # It may call what comes later.
    return join(WORDS["en"],
        name,
    ) + mark
def join(a, b): return "old"
def join(a, b):
    while True:
        return a + """
#""" + b
def size(): return len(rows)
def double(): return 2 * size()
def counted(): return count
def sends(outcome=mail_send()): pass
def sorted(x): return x
result = 1`)
	summary := first.report()
	assert.Equal(t, []string{"MARK", "WORDS", "greet", "join"}, summary.Functions)
	assert.Len(t, summary.NotKept, 5)
	for name, reason := range map[string]string{"size": "global rows", "double": "global size", "counted": "global count", "sends": "default", "sorted": "built-in"} {
		assert.Contains(t, summary.NotKept[name], reason)
	}

	library := first.finish().Functions
	second := newRig(t, `result = greet("Ada")`, library...)
	assert.JSONEq(t, `"Dear\n#Ada!"`, string(second.report().Result))
	assert.Empty(t, second.batches)

	library = append(library, domain.Function{Name: "MARK", Source: "MARK = '?'"}, domain.Function{Name: "join", Source: "def join(a, b): return b"})
	assert.JSONEq(t, `"Ada?"`, string(newRig(t, `result = greet("Ada")`, library...).report().Result))
}

func TestFaultInTheLibraryFailsOnlyItsCaller(t *testing.T) {
	library, err := CheckLibrary("def outer():\n  return inner()\n\n# The tool has gone.\ndef inner():\n  pass\n  gone_tool()\ndef echo(): return 1\n")
	require.NoError(t, err)
	library = append(library, domain.Function{Name: "sly", Source: "sly = mail_send()"})

	r := newRig(t, "result = echo().status", library...)
	assert.JSONEq(t, `"done"`, string(r.report().Result))
	assert.Len(t, r.entries, 1)
	assert.Equal(t, "line 3 of the saved function inner: undefined: gone_tool\n  called from line 2 of the saved function outer\n  called from line 2",
		newRig(t, "\nouter()", library...).failure())
	assert.Contains(t, newRig(t, "sly()", library...).failure(), "line 1: sly could not be loaded")
}

func TestCheckLibraryTakesOnlyDefinitions(t *testing.T) {
	functions, err := CheckLibrary("RATE = -0.5\r\n\r\ndef f(x):\r\n  return x[0]\r\n")
	require.NoError(t, err)
	assert.Equal(t, []domain.Function{{Name: "RATE", Source: "RATE = -0.5\n"}, {Name: "f", Source: "def f(x):\n  return x[0]\n"}}, functions)

	for source, want := range map[string]string{
		"\nmail_send()":                "line 2: only a def",
		"\nX = 'x' * 1000000000":       "line 2: only a def",
		"\ndef f(x=mail_send()): pass": "line 2: the default",
		"\ndef batch(): pass":          "line 2: batch is the name of a built-in",
		"f = 1\ndef f(): pass":         "line 2: f is defined twice",
		"def f():\n  break":            "line 2: break not in a loop",
		"\ndef f(:":                    "line 2: ",
	} {
		_, err := CheckLibrary(source)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
	}
}
