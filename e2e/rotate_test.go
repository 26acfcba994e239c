package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestKeysAndTheOwnersTokenAreRotated(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true}), t.Context()
		run, secretKey := s.external(), filepath.Join(s.dir, "secret.key")
		proposal, oldToken, oldSecret := s.propose(run, note("After")), s.token, must(os.ReadFile(secretKey))(t)
		bundle, first := tempFile(t, "old.json", must(s.api.GetEvidence(ctx, run.ID))(t)), string(must(s.api.GetServer(ctx))(t).PublicKey)

		s.operate("rotate", "owner-token").ends(0)
		assert.Equal(t, domain.CodeUnauthenticated, refusal(client.New(s.url, oldToken).GetServer(ctx)))
		assert.Equal(t, first+"\n", s.cli("key").ends(0))
		assert.Contains(t, s.operate("rotate", "secret-key").ends(1), "stop every server")

		s.server.kill()
		assert.Contains(t, s.operate("rotate", "secret-key").ends(0), "encrypts 1 credential")
		assert.Contains(t, s.operate("rotate", "signing-key").ends(0), first)
		s.start()
		s.approve(proposal)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.NotEqual(t, first, string(s.verified(run).PublicKey))
		assert.Regexp(t, `^\w{64}  current\n`+first+`  from .* until .*\n$`, s.cli("key", "--all").ends(0))
		s.cli("verify", bundle, "--key", first).ends(0)

		require.NoError(t, os.WriteFile(secretKey, oldSecret, 0o600))
		s.server.kill()
		assert.Contains(t, refusedStart(t, s.env, "serve", "--data-dir", s.dir), "secret.key is not the key that the records were written with")
		assert.Contains(t, s.operate("backup", filepath.Join(t.TempDir(), "backup"), passphrase(t)).ends(1), "it would lack the keys")
		assert.Contains(t, s.operate("rotate", "secret-key").ends(1), "--lost")
		assert.Contains(t, s.operate("rotate", "secret-key", "--lost").ends(0), "1 credential could not be read")
		s.start()
		assert.Equal(t, domain.ConnectionBroken, must(s.api.GetGmail(ctx))(t).Status)
	})
}
