package e2e

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestEventStreamResumesAcrossACrash(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database})
		run := s.external()
		proposal := s.propose(run, note("Followed"))
		ctx, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		var followed []domain.Event
		for event, err := range s.api.FollowRun(ctx, run.ID, 1) {
			if err != nil {
				continue
			}
			switch followed = append(followed, event); {
			case event.Data.Reason == domain.WaitApproval:
				s.crash()
				s.approve(proposal)
			case event.Type == domain.EventProposalExecuted:
				must(s.api.FinishRun(ctx, run.ID, domain.FinishRequest{Answer: "Sent."}))(t)
			}
		}
		require.NoError(t, ctx.Err(), "the stream did not end with the run")
		assert.Equal(t, hashes(s.events(run.ID)[1:]), hashes(followed))

		var page domain.Page[domain.Event]
		require.NoError(t, json.Unmarshal([]byte(s.raw(s.token, "GET /v1/runs/"+string(run.ID)+"/events?limit=2&cursor=1", "").Body), &page))
		assert.Equal(t, hashes(followed[:2]), hashes(page.Items))
		assert.Equal(t, "3", page.NextCursor)
	})
}

func hashes(events []domain.Event) (all []domain.Digest) {
	for _, event := range events {
		all = append(all, event.Hash)
	}
	return all
}
