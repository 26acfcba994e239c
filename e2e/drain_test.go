package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
)

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	leaving := newSite(t, setup{database: storetest.Postgres, gmail: true, args: []string{"--temporal-address", temporaltest.New(t).Address}})
	staying, lingering := leaving.peer("--no-worker"), leaving.peer("--no-worker", "--drain-delay", "5m")
	staying.start()
	lingering.start()

	lingering.server.signal(syscall.SIGTERM)
	require.Eventually(t, func() bool { return lingering.raw("", "GET /readyz", "").Status == http.StatusServiceUnavailable }, patience, 20*time.Millisecond)
	run := lingering.external()

	// In flight on the server that leaves: a send, a long wait, a request that is held up at Gmail, and a stream.
	call, sending := leaving.submit(run, use(domain.ToolMailSend, note("Draining"))), leaving.gmail.HoldSendReply()
	leaving.gmail.Lag()
	leaving.approve(leaving.proposal(call.ProposalID))
	reach(t, sending.Reached)
	waited := leaving.hold("/v1/runs/" + string(run.ID) + "/calls/" + string(call.ID) + "?wait=60s")
	connecting, connected := leaving.gmail.HoldProfile(), make(chan error, 1)
	go func() {
		_, err := leaving.api.ConnectGmail(t.Context(), domain.ConnectRequest{RefreshToken: leaving.gmail.IssueRefreshToken(fakegmail.ScopeSend, fakegmail.ScopeReadonly)})
		connected <- err
	}()
	reach(t, connecting.Reached)
	var followed []domain.Event
	for event, err := range leaving.api.FollowRun(t.Context(), run.ID, 0) {
		if err != nil {
			break
		}
		if followed = append(followed, event); event.Seq == 1 {
			leaving.server.signal(syscall.SIGTERM)
		}
	}
	assert.Equal(t, call.ID, waited().ID, "the wait answers with the state so far")
	connecting.Release()
	assert.NoError(t, <-connected)
	sending.Release()
	assert.Zero(t, leaving.server.wait())
	assert.Equal(t, domain.ReceiptResponse, staying.proposal(call.ProposalID).Receipt.Source)

	must(staying.api.CancelRun(t.Context(), run.ID))(t)
	for event, err := range staying.api.FollowRun(t.Context(), run.ID, len(followed)) {
		require.NoError(t, err)
		followed = append(followed, event)
	}
	assert.Equal(t, staying.events(run.ID), followed)
	staying.advertised()
}
