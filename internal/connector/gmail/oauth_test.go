package gmail_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/connection"
	"github.com/countersign/countersign/internal/connector/gmail"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

// redirectURI is never visited: consent reads the code from the redirect.
const redirectURI = "http://127.0.0.1/callback"

func consent(t *testing.T, config gmail.Config) (code string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.ConsentURL(redirectURI, "state-1", "verifier-1"), nil)
	require.NoError(t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	target, err := response.Location()
	require.NoError(t, err)
	require.Equal(t, "state-1", target.Query().Get("state"))
	return target.Query().Get("code")
}

func TestConnectThenRevoke(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	config := configFor(fake)
	grant, err := config.Exchange(t.Context(), consent(t, config), redirectURI, "verifier-1")
	require.NoError(t, err)
	assert.Equal(t, fakegmail.DefaultAddress, grant.Account)

	imported, err := config.Import(t.Context(), grant.Secret)
	require.NoError(t, err)
	assert.Equal(t, grant, imported)

	require.NoError(t, config.Revoke(t.Context(), grant.Secret))
	assert.False(t, fake.Granted(grant.Secret))
	assert.NoError(t, config.Revoke(t.Context(), grant.Secret), "revoking twice is harmless")
}

func TestBadCredentialsAreInvalid(t *testing.T) {
	t.Parallel()
	fake := fakegmail.New(t)
	config := configFor(fake)
	refused := func(_ connection.Credential, err error) string {
		t.Helper()
		require.Equal(t, domain.CodeInvalid, domain.CodeOf(err))
		return err.Error()
	}
	ctx := t.Context()
	assert.Contains(t, refused(config.Exchange(ctx, "made-up", redirectURI, "verifier-1")), "invalid_grant")
	assert.Contains(t, refused(config.Exchange(ctx, consent(t, config), redirectURI, "another-verifier")), "invalid_grant")
	assert.Contains(t, refused(config.Import(ctx, "made-up")), "invalid_grant")
	assert.Contains(t, refused(config.Import(ctx, "")), "empty")
	assert.Contains(t, refused(config.Import(ctx, fake.IssueRefreshToken(fakegmail.ScopeSend))), "gmail.readonly")

	fake.Untick(fakegmail.ScopeSend)
	assert.Contains(t, refused(config.Exchange(ctx, consent(t, config), redirectURI, "verifier-1")), "gmail.send")

	config.ClientSecret = "wrong"
	assert.Contains(t, refused(config.Import(ctx, fake.IssueRefreshToken())), "invalid_client")
}

func TestOAuthOutageLeaksNoSecret(t *testing.T) {
	t.Parallel()
	config := configFor(fakegmail.New(t))
	config.TokenURL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		http.Error(w, string(request), http.StatusBadGateway)
	})
	config.RevokeURL = config.TokenURL
	_, importErr := config.Import(t.Context(), "private-token")
	for _, err := range []error{importErr, config.Revoke(t.Context(), "private-token")} {
		require.Equal(t, domain.CodeUnavailable, domain.CodeOf(err))
		assert.NotContains(t, err.Error(), "private-token")
		assert.NotContains(t, err.Error(), fakegmail.ClientSecret)
	}
}
