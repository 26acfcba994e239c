package webhook_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/config"
	"github.com/countersign/countersign/internal/webhook"
)

var secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))

var batch = runstate.NewWebhookBatch([]runstate.Notice{
	{Kind: domain.NoticeCompleted, ID: "run_1", RunID: "run_1"},
	{Kind: domain.NoticeApproval, ID: "prp_1", RunID: "run_2", Tool: "mail_send"},
	{Kind: domain.NoticeApproval, ID: "prp_2", RunID: "run_2", Tool: "<!here>\r\n"},
}, "https://cs.example.org", time.Unix(0, 0).UTC(), func() string { return "1" })

func post(t *testing.T, format domain.WebhookFormat, address string) *domain.Error {
	t.Setenv("HOOK_SECRET", secret)
	endpoints, err := webhook.Open(config.Webhooks{{Name: "a", URL: address + "/private", SecretEnv: "HOOK_SECRET", Format: format}})
	require.NoError(t, err)
	return endpoints.Post(t.Context(), "a", batch)
}

func TestEveryFormatIsSignedAndStaysText(t *testing.T) {
	const words = "2 actions wait for your approval (mail_send, __here___). 1 run completed."
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	for format, want := range map[domain.WebhookFormat]string{
		domain.WebhookNtfy:  words + "\nhttps://cs.example.org/",
		domain.WebhookSlack: `{"text":"` + words + `\nhttps://cs.example.org/","mrkdwn":false,"unfurl_links":false}`,
		domain.WebhookJSON: `{"type":"countersign.notices","timestamp":"1970-01-01T00:00:00Z","text":"` + words +
			`\nhttps://cs.example.org/","data":{"link":"https://cs.example.org/","counts":{"approval":2,"completed":1},"notices":[{"kind":"completed"`,
	} {
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.NoError(t, verifier.Verify(body, r.Header))
			assert.Equal(t, "msg_1", r.Header.Get("webhook-id"))
			assert.Contains(t, string(body), want)
			assert.Equal(t, format == domain.WebhookNtfy, r.Header.Get("Click") == batch.Link)
		}))
		assert.Nil(t, post(t, format, receiver.URL))
		receiver.Close()
	}
}

func TestFaultsAreJudgedAndQuoteNothing(t *testing.T) {
	for status, passing := range map[int]bool{307: true, 400: false, 401: true, 404: true, 410: false, 429: true, 500: true} {
		var requests atomic.Int32
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "private", status)
		}))
		answered := post(t, domain.WebhookJSON, receiver.URL)
		receiver.Close()
		require.NotNil(t, answered)
		assert.Equal(t, passing, answered.Retryable(), status)
		assert.NotContains(t, answered.Message, "private")
		assert.EqualValues(t, 1, requests.Load())
	}
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	assert.Equal(t, domain.Errorf(domain.CodeUnavailable, "the connection was refused or broken"), post(t, domain.WebhookJSON, broken.URL))
}
