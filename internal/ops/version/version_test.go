package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachWayOfBuildingNamesItsVersion(t *testing.T) {
	const hash, pseudo = "0123456789abcdef0123456789abcdef01234567", "v0.1.1-0.20260102030405-0123456789ab"
	recorded := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: hash}}
	for name, test := range map[string]struct {
		release, commit, module string
		settings                []debug.BuildSetting
		want                    [2]string
	}{
		"make dist":                {"v0.2.0", "fedcba", pseudo, recorded, [2]string{"v0.2.0", "fedcba"}},
		"go install of a tag":      {module: "v0.1.0", want: [2]string{"v0.1.0", ""}},
		"go install of a commit":   {module: pseudo, want: [2]string{pseudo, hash[:12]}},
		"an edited checkout":       {module: pseudo + "+dirty", settings: recorded, want: [2]string{pseudo + "+dirty", hash}},
		"only a revision recorded": {module: "(devel)", settings: recorded, want: [2]string{"devel", hash}},
		"nothing recorded":         {want: [2]string{"devel", ""}},
	} {
		build := describe(test.release, test.commit, &debug.BuildInfo{Main: debug.Module{Version: test.module}, Settings: test.settings})
		assert.Equal(t, test.want, [2]string{build.Version, build.Commit}, name)
	}
}

func TestBuildIsOneLine(t *testing.T) {
	build := Build{Version: "v0.1.0", Go: "go1.26.8", Platform: "linux/arm64"}
	assert.Equal(t, "v0.1.0 (go1.26.8, linux/arm64)", build.String())
	build.Commit = "0123456789abcdef"
	assert.Equal(t, "v0.1.0 (commit 0123456789ab, go1.26.8, linux/arm64)", build.String())
}
