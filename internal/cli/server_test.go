package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/ops/datadir"
)

// listening starts a server that notes the tokens that it is sent.
func listening(t *testing.T) (address string, tokens chan string) {
	tokens = make(chan string, 10)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		_, _ = io.WriteString(w, `{"items": []}`)
	}))
	t.Cleanup(web.Close)
	return web.URL, tokens
}

func installed(t *testing.T, address string) datadir.Dir {
	dir := datadir.Dir(t.TempDir())
	withdraw, err := dir.Advertise(address)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, withdraw()) })
	require.NoError(t, datadir.Write(dir.OwnerToken(), []byte("owner-secret\n")))
	return dir
}

func list(t *testing.T, dir datadir.Dir, flags ...string) error {
	t.Setenv("COUNTERSIGN_SERVER", "")
	t.Setenv("COUNTERSIGN_TOKEN", "")
	root := NewRoot(nil)
	root.SetOut(io.Discard)
	root.SetArgs(append(flags, "list", "--data-dir", string(dir)))
	return root.ExecuteContext(t.Context())
}

func TestOwnersTokenGoesOnlyToTheRecordedAddress(t *testing.T) {
	own, ownTokens := listening(t)
	other, otherTokens := listening(t)
	dir := installed(t, own)

	require.NoError(t, list(t, dir))
	require.Equal(t, "owner-secret", <-ownTokens)
	require.NoError(t, list(t, dir, "--json", "--server", own+"/"))
	require.Equal(t, "owner-secret", <-ownTokens)
	require.NoError(t, list(t, dir, "--token", "given"))
	require.Equal(t, "given", <-ownTokens)
	require.NoError(t, list(t, dir, "--server", other, "--token", "given"))
	require.Equal(t, "given", <-otherTokens)

	require.ErrorContains(t, list(t, dir, "--server", other), "needs --token")
	require.ErrorContains(t, list(t, dir, "--server", "example.org"), "is not an address")
	require.NoError(t, os.Remove(dir.ServerURL()))
	require.ErrorContains(t, list(t, dir, "--server", own), "needs --token")
	require.ErrorContains(t, list(t, dir), "start one with: countersign serve --data-dir")
	require.Empty(t, ownTokens)
	require.Empty(t, otherTokens)
}

func TestOwnersTokenIsNotOfferedToTheAddressOfADeadServer(t *testing.T) {
	squatter, tokens := listening(t)
	dir := datadir.Dir(t.TempDir())
	require.NoError(t, datadir.Write(dir.OwnerToken(), []byte("owner-secret")))
	require.NoError(t, datadir.Write(dir.ServerURL(), []byte(squatter)))
	require.ErrorContains(t, list(t, dir), "no server is running")
	require.Empty(t, tokens)
}

func TestClientMovesWithTheRecordedAddress(t *testing.T) {
	old, oldTokens := listening(t)
	moved, movedTokens := listening(t)
	dir := installed(t, old)
	api, err := dial("", "", func() (datadir.Dir, error) { return dir, nil })
	require.NoError(t, err)

	require.NoError(t, os.Remove(dir.ServerURL()))
	_, err = api.GetServer(t.Context())
	require.ErrorIs(t, err, errNoServer)
	require.NoError(t, datadir.Write(dir.ServerURL(), []byte(moved)))
	_, err = api.GetServer(t.Context())
	require.NoError(t, err)
	require.Equal(t, "owner-secret", <-movedTokens)
	require.Empty(t, oldTokens)
}

func TestEmptiedTokenFileIsNamed(t *testing.T) {
	own, _ := listening(t)
	dir := installed(t, own)
	require.NoError(t, datadir.Write(dir.OwnerToken(), []byte("\r\n")))
	require.ErrorContains(t, list(t, dir), "owner.token is empty")
}
