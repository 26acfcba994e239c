package e2e

import (
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestFullDiskIsReportedAndWorkGoesOnOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	disk := storetest.NewSmallDisk(t)
	s := planSite(t, setup{gmail: true})
	s.dir = filepath.Join(disk.Dir, "data")
	s.start()
	s.connect()
	proposal, gate := s.propose(s.external(), note("Waiting")), s.gmail.HoldProfile()
	s.approve(proposal)
	reach(t, gate.Reached)

	disk.Fill(0)
	// SQLite writes over its log before it asks for more room, so the first few changes may still be saved.
	var err error
	for i := 0; i < 20 && err == nil; i++ {
		_, err = s.api.CreateWorkItem(t.Context(), domain.WorkItemRequest{Title: "Large", Instructions: "Read it.",
			Documents: []domain.DocumentUpload{{Name: "large.txt", Text: new(strings.Repeat(strconv.Itoa(i)+" ", 200_000))}}})
	}
	assert.Equal(t, domain.CodeDiskFull, client.CodeOf(err))
	assert.ErrorContains(t, err, "the disk that holds the database is full")
	gate.Release()
	unready := s.raw("", "GET /readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, unready.Status)
	assert.Equal(t, domain.CodeDiskFull, unready.Problem.Code)
	assert.Equal(t, proposal.Digest, s.proposal(proposal.ID).Digest, "reads still work")
	doctor := launch(t, s.env, "doctor", "--data-dir", s.dir)
	assert.Equal(t, 1, doctor.wait())
	assert.Regexp(t, `(?s)fail +disk +it is full.*fail +server .* is full.*needs no restart`, doctor.text())
	another := launch(t, nil, "serve", "--data-dir", disk.Dir, "--listen", "127.0.0.1:0")
	assert.Equal(t, 1, another.wait())
	assert.Contains(t, another.text(), "is full; make room")

	disk.MakeRoom()
	assert.Equal(t, http.StatusOK, s.raw("", "GET /readyz", "").Status)
	s.outcome(proposal, domain.ProposalExecuted)
	later := s.propose(s.external(), note("Later"))
	s.approve(later)
	s.outcome(later, domain.ProposalExecuted)
	assert.Equal(t, 2, s.gmail.SendPosts())
}
