package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
)

func TestLabelArchiveAndUndo(t *testing.T) {
	t.Parallel()
	for name, onGmail := range map[string]bool{"local": false, "gmail": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, id, raw := newSite(t, setup{gmail: onGmail, unconnected: true, config: "mail: {label: true}\n"}), "ada", letter("ada", "Invoice", "Is it paid?")
			if onGmail {
				must(s.api.ConnectGmail(t.Context(), domain.ConnectRequest{RefreshToken: s.gmail.IssueRefreshToken(fakegmail.ScopeModify)}))(t)
				s.gmail.CreateLabel("Paid")
				id = s.gmail.Deliver(raw, "").ID
			} else {
				s.receive(id, raw)
			}
			run := s.external()
			type labelled struct{ Labels []string }
			search := func(query string) []labelled {
				var found struct{ Messages []labelled }
				require.NoError(t, json.Unmarshal(s.submit(run, use(domain.ToolMailSearch, fields{"query": query})).Result, &found))
				return found.Messages
			}
			asItCame := []labelled{{[]string{"INBOX", "UNREAD"}}}

			call := s.submit(run, use(domain.ToolMailLabel, map[string]any{"id": id, "add": []string{"Paid", "unread"}, "archive": true}))
			require.Equal(t, domain.CallPending, call.Status, call.Error)
			proposal := s.proposal(call.ProposalID)
			assert.Equal(t, `Changes the message "Invoice" from "ada <ada@example.org>": adds the label "Paid", archives it.`, proposal.Effect)
			assert.JSONEq(t, `{"id": "`+id+`", "add": ["INBOX"], "remove": ["Paid"]}`, string(proposal.Undo.Arguments))
			assert.Equal(t, asItCame, search(""))

			s.approve(proposal)
			s.outcome(proposal, domain.ProposalExecuted)
			assert.Empty(t, search(""))
			assert.Equal(t, []labelled{{[]string{"Paid", "UNREAD"}}}, search("label:paid"))
			assert.Contains(t, string(s.submit(run, use(domain.ToolMailRead, fields{"id": id})).Result), `"Paid"`)

			undoing := s.proposal(must(s.api.UndoProposal(t.Context(), proposal.ID))(t).ProposalID)
			s.approve(undoing)
			s.outcome(undoing, domain.ProposalExecuted)
			assert.Equal(t, asItCame, search(""))
			assert.Empty(t, search("label:paid"))
		})
	}
}
