package e2e

import (
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

const temporalKey = "temporal-key-of-the-team"

// guard puts TLS and an API key in front of a Temporal, and returns its address and the file of its certificate.
func guard(t *testing.T, temporal string) (address, certificate string) {
	var plain http.Protocols
	plain.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	proxy.Transport = &http.Transport{Protocols: &plain}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+temporalKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy.ErrorLog = front.Config.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	certificate = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return front.Listener.Addr().String(), certificate
}

func TestTemporalBehindTLSAndAnAPIKey(t *testing.T) {
	t.Parallel()
	address, certificate := guard(t, temporaltest.New(t, "team").Address)
	trust, key := "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+certificate, "TEMPORAL_API_KEY="+temporalKey+"\n"
	refused := map[*process]string{}
	for cause, env := range map[string][]string{
		"Unauthorized":                {trust, "TEMPORAL_API_KEY=another-key-altogether"},
		"unknown authority":           {key},
		"TEMPORAL_TLS: must be":       {"TEMPORAL_TLS=yes"},
		"the TEMPORAL_TLS_* variable": {trust + ".absent"},
	} {
		refused[launch(t, env, "serve", "--listen", "127.0.0.1:0", "--temporal-address", address)] = cause
	}

	s := newSite(t, setup{env: []string{trust, key, "TEMPORAL_NAMESPACE=team"}, args: []string{"--temporal-address", address}})
	run := s.external()
	proposal := s.propose(run, note("Guarded"))
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	assert.Equal(t, http.StatusOK, s.raw("", "GET /readyz", "").Status)
	s.receive("leak", letter("ada", "The key", temporalKey))
	read := string(s.submit(run, use(domain.ToolMailRead, fields{"id": "leak"})).Result)
	assert.Contains(t, read, "The key")
	assert.NotContains(t, read, temporalKey)

	for server, cause := range refused {
		assert.Equal(t, 1, server.wait())
		assert.Contains(t, server.text(), cause)
		assert.NotContains(t, server.text(), temporalKey)
	}
}

func TestEmbeddedTemporalIgnoresTemporalsVariables(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{env: []string{"TEMPORAL_ADDRESS=" + storetest.FreeAddress(t), "TEMPORAL_NAMESPACE=team", "TEMPORAL_API_KEY=" + temporalKey, "TEMPORAL_TLS=yes"}})
	s.propose(s.external(), note("Embedded"))
}
