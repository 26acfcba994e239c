package e2e

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/internal/testing/manualtest"
)

// foreignNames is the manual's inline code that looks like a name of ours, and is not.
var foreignNames = []string{
	"workflow.GetVersion", "gmail.readonly", "gmail.send", "gmail.compose", "gmail.modify", "untried", "initdb", "pgbouncer", "bin/dist", "screen",
	"checksums.txt", "rules.yaml", "claude_desktop_config.json", "pay", "row.first_name", "min_over_time",
}

func TestManualNamesWhatTheProductHas(t *testing.T) {
	t.Parallel()
	product := manualtest.Product{
		Repository: os.DirFS(".."),
		Commands:   map[string][]string{},
		Routes: append(slices.Collect(maps.Keys(newSite(t, setup{}).user().Operations())), "GET /healthz", "GET /readyz", "GET /openapi.json", "POST /mcp", "GET /metrics",
			"GET /.well-known/oauth-protected-resource/mcp", "GET /.well-known/oauth-authorization-server", "POST /oauth/register", "POST /oauth/token", "POST /oauth/revoke"),
		Pages:   append(pageRoutes(t), "GET /login", "GET /temporal"),
		Foreign: foreignNames,
	}
	for key := range compat.ConfigKeys(config.Config{}) {
		product.ConfigKeys = append(product.ConfigKeys, strings.ReplaceAll(key, "[]", ""))
	}
	readHelp(t, "", product.Commands)
	faults, err := manualtest.Check(product)
	require.NoError(t, err)
	if len(faults) > 0 {
		t.Error("\n" + strings.Join(faults, "\n"))
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[a-z-]+)`)
)

// readHelp notes the flags of a command, and of all the commands below it.
func readHelp(t *testing.T, command string, flags map[string][]string) {
	help := string(must(exec.CommandContext(t.Context(), binary, append(strings.Fields(command), "--help")...).Output())(t))
	for _, match := range listedFlag.FindAllStringSubmatch(help, -1) {
		flags[command] = append(flags[command], match[1:]...)
	}
	// What lies below completion is cobra's own.
	if command == "completion" {
		return
	}
	for _, match := range listedCommand.FindAllStringSubmatch(help, -1) {
		if match[1] != "countersign" && match[1] != "help" {
			readHelp(t, strings.TrimSpace(command+" "+match[1]), flags)
		}
	}
}

// pageRoutes reads the routes of the pages from their source.
func pageRoutes(t *testing.T) (routes []string) {
	source := slices.Concat(must(os.ReadFile("../internal/web/routes.go"))(t), must(os.ReadFile("../internal/web/setup.go"))(t))
	for _, match := range regexp.MustCompile(`"((?:GET|POST) /\S*)":`).FindAllStringSubmatch(string(source), -1) {
		if before, is := strings.CutSuffix(match[1], "{control}"); is {
			routes = append(routes, before+"pause", before+"resume", before+"retry", before+"finish", before+"cancel")
		} else {
			routes = append(routes, match[1])
		}
	}
	return routes
}
