//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/testing/manualtest"
)

// lesson tries one block of the manual as a reader would. It is named for the block's page and section.
type lesson struct {
	block string
	try   func(u *terminal, text string)
}

// course is lessons that share a terminal, in order.
type course struct {
	name    string
	open    func(*testing.T) *terminal
	lessons []lesson
}

var courses = []course{tutorialCourse, ownersCourse, teamCourse, gmailCourse, startingCourse, grownCourse}

// untried says why no lesson tries a block. Its commands, flags and variables are still checked by name.
var untried = map[string]string{
	"CONTRIBUTING.md#setting-up":                              "it builds the program, as TestMain does",
	"docs/guides/govern.md#python":                            "TestManualsFirstExamplesHaveFiveLinesAndWork runs it, with the package installed",
	"docs/guides/govern.md#typescript":                        "TestManualsFirstExamplesHaveFiveLinesAndWork runs it, with the package installed",
	"docs/guides/mailbox.md#any-mailbox-with-an-app-password": "it asks for a password; TestAMailboxIsConnectedUsedAndRenewed answers it",
	"docs/guides/your-agent.md#over-mcp":                      "it needs Claude Code",
	"docs/guides/your-agent.md#over-mcp/2":                    "only Claude Desktop reads it",
	"docs/operate/monitoring.md#temporals-ui":                 "TestWorkflowHasSearchAttributesOnlyIfTemporalHasBoth adds them through the same API",
	"docs/operate/server.md#many-processes/2":                 "it needs Docker",
	"docs/operate/server.md#reach-it-from-a-phone":            "it needs root",
	"docs/operate/server.md#reach-it-from-a-phone/2":          "it needs systemd",
	"docs/operate/server.md#reach-it-from-a-phone/3":          "it needs Caddy",
	"docs/operate/server.md#reach-it-from-a-phone/4":          "it needs root and systemd",
}

func manualBlocks(t testing.TB) map[string]manualtest.Block {
	blocks := map[string]manualtest.Block{}
	for _, page := range must(manualtest.Read(os.DirFS("..")))(t) {
		for _, block := range page.Blocks {
			require.NotContains(t, blocks, block.Name, "two sections have one heading")
			blocks[block.Name] = block
		}
	}
	return blocks
}

// A manual that nobody can read through gets no readers. What is only looked up belongs in the generated reference.
func TestManualIsShort(t *testing.T) {
	t.Parallel()
	words := 0
	for _, page := range must(manualtest.Read(os.DirFS("..")))(t) {
		if strings.HasPrefix(page.Path, "docs/") && !page.Generated() {
			words += page.Words
		}
	}
	assert.Positive(t, words)
	assert.LessOrEqual(t, words, 20_000, "words under docs, outside docs/reference")
}

// A block needs no lesson if it is a config, which is loaded here, or a picture or output, whose language is text or none.
func TestManualHasNoBlockThatNobodyTries(t *testing.T) {
	t.Parallel()
	blocks, taught := manualBlocks(t), map[string]bool{}
	for _, course := range courses {
		for _, lesson := range course.lessons {
			taught[lesson.block] = true
		}
	}
	for name := range untried {
		assert.True(t, blocks[name].Name != "", "the manual has no block %s", name)
		assert.NotContains(t, name, "docs/start/", "every block of the tutorial must run")
	}
	for name, block := range blocks {
		if block.Language == "json" {
			assert.True(t, json.Valid([]byte(block.Text)), "%s is not JSON", name)
		}
		switch {
		case taught[name], untried[name] != "", slices.Contains([]string{"", "text"}, block.Language):
		case block.Language == "yaml":
			assert.NoError(t, loadsAsConfig(block.Text), name)
		default:
			t.Errorf("%s needs a lesson, or a reason in untried:\n%s", name, block.Text)
		}
	}
	assert.NoError(t, loadsAsConfig(string(must(os.ReadFile("../examples/countersign.yaml"))(t))))
	assert.Error(t, loadsAsConfig("mail: {labels: true}"))
	assert.Error(t, loadsAsConfig("assurance: {rules: [{name: a, require: run.stepz < 1}]}"))
}

func loadsAsConfig(text string) error {
	settings, err := config.Parse(strings.NewReader(text))
	if err == nil {
		_, err = policy.NormalRules(settings.Assurance, []domain.ToolName{domain.ToolMailSend})
	}
	return err
}

func TestManualWorksAsWritten(t *testing.T) {
	t.Parallel()
	blocks := manualBlocks(t)
	for _, course := range courses {
		t.Run(course.name, func(t *testing.T) {
			t.Parallel()
			u := course.open(t)
			for _, lesson := range course.lessons {
				t.Run(lesson.block, func(t *testing.T) {
					block, ok := blocks[lesson.block]
					require.True(t, ok, "the manual has no such block")
					u.t, u.shell.t, u.samples, u.meanwhile = t, t, map[string]func() string{}, map[string]func(){}
					lesson.try(u, block.Text)
				})
			}
		})
	}
}
