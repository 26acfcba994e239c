package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/fakemodel"
)

const validatorsPython = "../bin/validators/bin/python"

var installValidators = sync.OnceValue(func() error {
	for _, command := range [][]string{
		{"python3", "-m", "venv", "../bin/validators"},
		{validatorsPython, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", "validators/requirements.txt"},
	} {
		if output, err := exec.CommandContext(context.Background(), command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", command, err, output)
		}
	}
	return nil
})

// validByItsMakers has the Python packages of OpenAI, Anthropic and Mistral judge the requests of one API.
// To show that they read the messages, it ends with a request in which one has an unknown role.
func validByItsMakers(t *testing.T, api string, requests []fakemodel.Request) {
	t.Helper()
	needs(t, "python3")
	require.NoError(t, installValidators())
	check := func(bodies ...[]byte) (string, error) {
		python := exec.CommandContext(t.Context(), validatorsPython, "validators/check.py", api)
		python.Stdin = bytes.NewReader(bytes.Join(bodies, []byte("\n")))
		output, err := python.CombinedOutput()
		return string(output), err
	}
	var bodies [][]byte
	for _, request := range requests {
		bodies = append(bodies, bytes.TrimSpace(request.Body))
	}
	output, err := check(bodies...)
	require.NoError(t, err, output)
	assert.Contains(t, output, fmt.Sprint(len(requests), " requests are valid"))
	output, _ = check(bytes.Replace(bodies[0], []byte(`"role":"user"`), []byte(`"role":"owner"`), 1))
	assert.Contains(t, output, "validation error")
}
