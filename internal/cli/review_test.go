package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

func TestAnApprovalThatWasWithdrawnDoesNotEndThePrompt(t *testing.T) {
	approved := domain.Event{EventHeader: domain.EventHeader{Type: domain.EventProposalApproved, Data: domain.EventData{ProposalID: "prp_1"}}}
	for status, over := range map[domain.ProposalStatus]bool{domain.ProposalPending: false, domain.ProposalApproved: true} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"status": %q}`, status)
		}))
		t.Cleanup(web.Close)
		c := &console{api: client.New(web.URL, "token")}
		require.Equal(t, over, c.endsPending(t.Context(), approved, "prp_1"), status)
	}
}
