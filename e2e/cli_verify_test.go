package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestCLIVerifies(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run := s.external()
	proposal := s.propose(run, note("Lunch \u202e👩\u200d💻"))
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	path := filepath.Join(t.TempDir(), "evidence.json")
	s.cli("evidence", string(run.ID), "-o", path).ends(0)
	piped := tempFile(t, "piped.json", []byte(s.cli("evidence", string(run.ID)).ends(0)))
	key := strings.TrimSpace(s.cli("key").ends(0))
	s.server.kill()

	verify := func(args ...string) *process { return launch(t, nil, append([]string{"verify"}, args...)...) }
	shown := verify(path).ends(0)
	for _, want := range []string{`approved by owner with token "owner.token"`, "ada@example.org", `Lunch \u202e`, string(proposal.Digest), "executed", "had not ended", "not pinned"} {
		require.Contains(t, shown, want)
	}
	require.NotContains(t, verify(piped, "--key", key).ends(0), "not pinned")
	require.Contains(t, verify(path, "--key", strings.Repeat("ab", 32)).ends(1), "not by the expected key")
	require.Contains(t, verify(path, "--key", "").ends(1), "64 hex digits")

	bundle := must(os.ReadFile(path))(t)
	edited := tempFile(t, "edited.json", bytes.ReplaceAll(bundle, []byte("ada@"), []byte("eve@")))
	require.Contains(t, verify(edited).ends(1), "has been edited")
	require.Contains(t, verify(edited, "--key", key).ends(1), "has been edited")
	require.Contains(t, verify(tempFile(t, "cut.json", bundle[:len(bundle)/2])).ends(1), "cut off")
	require.NoError(t, os.Truncate(edited, 1<<30))
	require.Contains(t, verify(edited).ends(1), "the limit is 512 MiB")
}
