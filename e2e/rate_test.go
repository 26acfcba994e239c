package e2e

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// exhaust repeats a request until it is refused for its rate.
func (s *site) exhaust(route string, header fields) page {
	s.t.Helper()
	for range 1000 {
		if got := s.visit(route, nil, header); got.status == http.StatusTooManyRequests {
			return got
		}
	}
	s.t.Fatalf("%s was never refused", route)
	return page{}
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, setup{config: "rate_limit: {requests_per_minute: 20}\n"}), t.Context()
	for _, request := range []domain.TokenRequest{{RequestsPerMinute: 21}, {RequestsPerMinute: -1}, {RequestsPerMinute: 1, Role: domain.TokenPersonal}} {
		request.Name = "wrong"
		_, err := s.api.CreateToken(ctx, request)
		require.ErrorContains(t, err, "requests_per_minute")
	}
	bot := printed[domain.IssuedToken](s.cli("token", "create", "bot", "--requests-per-minute", "1", "--json"))
	other, runs := must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "other"}))(t), []domain.Run{s.external(), s.external()}
	laptop, phone := s.session(s.token), s.session(s.token)

	asBot := fields{"Authorization": "Bearer " + bot.Secret}
	assert.Equal(t, http.StatusOK, s.visit("GET /v1/tools", nil, asBot).status)
	for _, route := range []string{"GET /v1/tools", "POST /mcp", "POST /v1/runs/" + string(runs[0].ID) + "/cancel"} {
		got := s.exhaust(route, asBot)
		assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"), route)
		assert.Contains(t, got.body, `"code":"rate_limited"`, route)
		assert.Contains(t, got.body, "the limit is 1 a minute", route)
		assert.InDelta(t, 31, must(strconv.Atoi(got.header.Get("Retry-After")))(t), 30, route)
	}
	// This body never comes, so only a refusal that does not wait for it can be read.
	body, unwritten := io.Pipe()
	upload := must(http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v1/work-items", body))(t)
	upload.ContentLength, upload.Header = 10<<20, http.Header{"Authorization": {asBot["Authorization"]}}
	response, err := new(http.Transport).RoundTrip(upload)
	require.NoError(t, err)
	assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
	require.NoError(t, unwritten.Close())
	require.NoError(t, response.Body.Close())

	// A flood, and the refreshes that it sets off, leave the owner's allowance alone.
	s.exhaust("GET /v1/tools", fields{"Authorization": "Bearer " + other.Secret})
	s.exhaust("GET /", fields{"Cookie": laptop["Cookie"], "Countersign-Refresh": "1"})
	assert.Equal(t, http.StatusOK, s.visit("GET /", nil, laptop).status)

	// With that spent too, by any of the token's sign-ins, they can still stop things.
	refused := s.exhaust("GET /", phone)
	assert.Contains(t, refused.body, "the limit is 20 a minute")
	assert.NotEmpty(t, refused.header.Get("Retry-After"))
	for range 5 {
		assert.Equal(t, http.StatusSeeOther, s.visit("POST /runs/"+string(runs[0].ID)+"/cancel", url.Values{}, laptop).status)
		assert.Equal(t, http.StatusOK, s.raw(s.token, "POST /v1/runs/"+string(runs[1].ID)+"/cancel", "").status)
		assert.Equal(t, http.StatusOK, s.raw(s.token, "DELETE /v1/tokens/"+string(other.ID), "").status)
	}

	s.exhaust("GET /v1/tools", fields{"Authorization": "Bearer " + s.token})
	list := s.cli("token", "list")
	assert.Zero(t, list.wait(), "the command waits, and goes on")
	assert.Contains(t, list.text(), "bot")
}
