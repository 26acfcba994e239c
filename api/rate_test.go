package api_test

import (
	"io"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// exhaust repeats a request until it is refused for its rate.
func exhaust(s *servertest.Server, route string, header fields) usertest.Reply {
	s.T.Helper()
	for range 1000 {
		if got := s.Visit(route, nil, header); got.Status == http.StatusTooManyRequests {
			return got
		}
	}
	s.T.Fatalf("%s was never refused", route)
	return usertest.Reply{}
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{Config: "rate_limit: {requests_per_minute: 20}\n"}), t.Context()
	for _, request := range []domain.TokenRequest{{RequestsPerMinute: 21}, {RequestsPerMinute: -1}, {RequestsPerMinute: 1, Role: domain.TokenPersonal}} {
		request.Name = "wrong"
		require.Equal(t, "requests_per_minute", usertest.Blamed(s.API.CreateToken(ctx, request)))
	}
	bot := must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "bot", RequestsPerMinute: 1}))(t)
	other, runs := must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "other"}))(t), []domain.Run{s.External(), s.External()}
	laptop, phone := s.Session(s.Token), s.Session(s.Token)

	asBot := fields{"Authorization": "Bearer " + bot.Secret}
	assert.Equal(t, http.StatusOK, s.Visit("GET /v1/tools", nil, asBot).Status)
	for _, route := range []string{"GET /v1/tools", "POST /mcp", "POST /v1/runs/" + string(runs[0].ID) + "/cancel"} {
		got := exhaust(s, route, asBot)
		assert.Equal(t, "application/problem+json", got.Header.Get("Content-Type"), route)
		assert.Equal(t, domain.CodeRateLimited, got.Problem.Code, route)
		assert.Contains(t, got.Body, "the limit is 1 a minute", route)
		assert.InDelta(t, 31, must(strconv.Atoi(got.Header.Get("Retry-After")))(t), 30, route)
	}
	// This body never comes, so only a refusal that does not wait for it can be read.
	body, unwritten := io.Pipe()
	upload := must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/work-items", body))(t)
	upload.ContentLength, upload.Header = 10<<20, http.Header{"Authorization": {asBot["Authorization"]}}
	response, err := new(http.Transport).RoundTrip(upload)
	require.NoError(t, err)
	assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
	require.NoError(t, unwritten.Close())
	require.NoError(t, response.Body.Close())

	// A flood, and the refreshes that it sets off, leave the owner's allowance alone.
	exhaust(s, "GET /v1/tools", fields{"Authorization": "Bearer " + other.Secret})
	exhaust(s, "GET /", fields{"Cookie": laptop["Cookie"], "Countersign-Refresh": "1"})
	assert.Equal(t, http.StatusOK, s.Visit("GET /", nil, laptop).Status)

	// With that spent too, by any of the token's sign-ins, they can still stop things.
	refused := exhaust(s, "GET /", phone)
	assert.Contains(t, refused.Body, "the limit is 20 a minute")
	assert.NotEmpty(t, refused.Header.Get("Retry-After"))
	for range 5 {
		assert.Equal(t, http.StatusSeeOther, s.Visit("POST /runs/"+string(runs[0].ID)+"/cancel", url.Values{}, laptop).Status)
		assert.Equal(t, http.StatusOK, s.Raw(s.Token, "POST /v1/runs/"+string(runs[1].ID)+"/cancel", "").Status)
		assert.Equal(t, http.StatusOK, s.Raw(s.Token, "DELETE /v1/tokens/"+string(other.ID), "").Status)
	}
}

func TestStrangersAreLimitedAndKeepNobodyOut(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, servertest.Setup{})
	for _, route := range []string{"GET /v1/runs", "POST /mcp", "GET /openapi.json", "GET /login", "POST /login", "GET /"} {
		limited := false
		for i := 0; i < 10*domain.StrangerRequestsPerMinute && !limited; i++ {
			limited = s.Visit(route, nil, nil).Status == http.StatusTooManyRequests
		}
		assert.True(t, limited, route)
	}
	must(s.API.GetServer(t.Context()))(t)
	assert.Equal(t, http.StatusOK, s.Visit("GET /", nil, s.Session(s.Token)).Status)
}
