package workflows_test

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/internal/testing/compat"
	"github.com/countersign/countersign/workflows"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func replay(run func(workflow.Context, workflows.Input) (workflows.Result, error), file string) error {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(run, workflow.RegisterOptions{Name: workflows.RunWorkflow})
	replayer.RegisterWorkflow(workflows.Webhook)
	return replayer.ReplayWorkflowHistoryFromJSONFile(silent, file)
}

// A change that fails here would strand runs that are open. Put it behind workflow.GetVersion.
func TestRecordedHistoriesReplay(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { require.NoError(t, replay(workflows.Run, file)) })
	}
}

// These are never recorded again. Most are of runs that were still waiting.
func TestReleasedHistoriesReplay(t *testing.T) {
	t.Parallel()
	compat.Each(t, func(t *testing.T, release compat.Release) {
		files, err := filepath.Glob(release.Path("histories/*.json"))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			assert.NoError(t, replay(workflows.Run, file), file)
		}
		assert.Error(t, replay(changed, release.Path("histories/approval.json")))
	})
}

// changed is the workflow with a step that no history has.
func changed(ctx workflow.Context, input workflows.Input) (workflows.Result, error) {
	if err := workflow.Sleep(ctx, 1); err != nil {
		return workflows.Result{}, err
	}
	return workflows.Run(ctx, input)
}

func TestReplayNoticesChangedLogic(t *testing.T) {
	t.Parallel()
	require.Error(t, replay(changed, "testdata/main_job.json"))
}
