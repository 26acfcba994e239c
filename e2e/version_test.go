package e2e

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/internal/ops/version"
)

func TestOneVersionEverywhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	build := printed[version.Build](launch(t, nil, "version", "--json"))
	assert.Equal(t, runtime.GOOS+"/"+runtime.GOARCH, build.Platform)
	assert.Equal(t, build, printed[version.Build](launch(t, nil, "--version", "--json")))
	for _, asked := range []string{"version", "--version"} {
		assert.Equal(t, "countersign "+build.String()+"\n", launch(t, nil, asked).ends(0))
	}
	assert.Equal(t, build.Version, must(s.api.GetServer(t.Context()))(t).Version)
	assert.Contains(t, s.raw("", "GET /openapi.json", "").Body, `"version":"`+build.Version+`"`)
}
