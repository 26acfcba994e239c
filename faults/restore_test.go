//go:build unix

package faults

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// The backup is taken while runs send, and sending goes on after it. So the restore forgets mail that has left, and brings
// back the proposals for some of it.
func TestRestoreUnderLoadSendsNothingTwice(t *testing.T) {
	t.Parallel()
	binary := build(t)
	// A mail that SMTP took from a killed sender leaves no trace once the records have forgotten it, so those senders get to finish.
	for through, signal := range map[service]syscall.Signal{gmail: syscall.SIGKILL, smtp: syscall.SIGTERM} {
		t.Run(string(through), func(t *testing.T) {
			t.Parallel()
			restoreUnderLoad(t, binary, through, signal)
		})
	}
}

func restoreUnderLoad(t *testing.T, binary string, through service, signal syscall.Signal) {
	plan := newPlan(*seed, *mailCount, 1, sendFaults, nil)
	s, errands, backup := newSite(t, binary, through, plan), plan[0].errands, filepath.Join(t.TempDir(), "backup")
	s.gmail.FillPages() // A look after a restore lists all of Sent.
	operate := func(args ...string) {
		command := exec.CommandContext(t.Context(), binary, args...)
		command.Env = append(slices.Clone(s.processes[0].env), "PATH="+os.Getenv("PATH"))
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	awaitMails := func(count int) {
		require.Eventually(t, func() bool { return s.takenCount() >= count }, patience, 10*time.Millisecond)
	}

	// A send is held while the backup is made, so that its run cannot end first however fast the machine is.
	ctx, stopOwners := context.WithCancel(t.Context())
	defer stopOwners()
	var working sync.WaitGroup
	working.Go(func() { s.runAll(ctx, errands) })
	awaitMails(*mailCount / 4)
	request, caught := await(ctx, s.traps.set(preparing))
	require.True(t, caught)
	operate("backup", backup, "--unencrypted")
	request.release()
	awaitMails(min(s.takenCount()+*mailCount/4, *mailCount))

	stopOwners()
	working.Wait()
	var stopped, restarted sync.WaitGroup
	restored := make(chan struct{})
	for _, p := range s.processes {
		stopped.Add(1)
		restarted.Go(func() { p.end(signal, func() { <-p.exited; stopped.Done(); <-restored }) })
	}
	stopped.Wait()
	before := s.takenCount()
	func() {
		defer close(restored)
		operate("restore", backup, "--replace")
	}()
	restarted.Wait()

	paused := must(s.api.ListRuns(t.Context(), domain.RunFilter{Restored: true}).All())(t)
	require.NotEmpty(t, paused)
	assert.Equal(t, before, s.takenCount(), "nothing leaves until the owner has looked")
	letters := map[string]letter{}
	for _, errand := range errands {
		for _, letter := range errand.letters {
			letters[letter.Subject] = letter
		}
	}
	working.Go(func() {
		s.runAll(t.Context(), slices.DeleteFunc(slices.Clone(errands), func(e *errand) bool { return e.begun }))
	})
	repeats := s.carryOn(paused, letters)
	working.Wait()

	mailbox, found := s.mailbox(), 0
	result := result{findings: map[breach][]string{}, fates: map[fate]int{}}
	for subject, letter := range letters {
		result.checkMail(letter, slices.DeleteFunc(slices.Clone(mailbox), func(mail sent) bool { return mail.subject != subject }))
	}
	assert.Empty(t, result.findings)
	for _, run := range paused {
		report := must(evidence.Verify(must(s.api.GetEvidence(t.Context(), run.ID))(t), s.key))(t)
		for _, action := range report.Actions {
			if action.Status == domain.ProposalExecuted {
				assert.True(t, slices.ContainsFunc(mailbox, func(mail sent) bool { return mail.id == action.Receipt.MessageID }), subject(action.Terms))
				if action.Found {
					found++
				}
			}
		}
	}
	assert.Positive(t, found, "a mail that left after the backup is found, not sent again")
	fmt.Printf("%s: the restore paused %d runs and found %d of their mails already sent; the agent proposed %d more anew, each with a warning; the service took %d in all\n",
		through, len(paused), found, repeats, len(mailbox))
}

// runAll runs errands until the context ends.
func (s *site) runAll(ctx context.Context, errands []*errand) {
	var working sync.WaitGroup
	slots := make(chan struct{}, runsAtOnce)
	for _, errand := range errands {
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		errand.begun = true
		working.Go(func() {
			if err := errand.run(ctx, s); ctx.Err() == nil {
				assert.NoError(s.t, err, errand.name)
			}
			<-slots
		})
	}
	working.Wait()
}

// carryOn resumes the runs that a restore has paused, and decides their proposals until each run has ended. The owner approves
// what was brought back without looking, and looks in Sent only for a new proposal with a warning. It returns how many of those had left.
func (s *site) carryOn(runs []domain.Run, letters map[string]letter) (repeats int) {
	t, ctx := s.t, s.t.Context()
	known := map[domain.ProposalID]bool{}
	for _, run := range runs {
		for _, proposal := range must(s.api.ListProposals(ctx, domain.ProposalFilter{RunID: run.ID}).All())(t) {
			known[proposal.ID] = true
		}
		_, err := s.api.ResumeRun(ctx, run.ID, domain.ResumeRequest{})
		require.NoError(t, unlessTooLate(err))
	}
	decide := func(proposal domain.Proposal) (err error) {
		name := subject(&proposal.Terms)
		repeat := !known[proposal.ID] && proposal.Doubt != nil && slices.ContainsFunc(s.mailbox(), func(mail sent) bool { return mail.subject == name })
		if repeat {
			repeats++
		}
		if repeat || letters[name].fate != approved {
			_, err = s.api.RejectProposal(ctx, proposal.ID, domain.RejectRequest{})
		} else {
			_, err = s.api.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest, DespiteRestore: true})
		}
		return unlessTooLate(err)
	}
	ended := func(run domain.Run) bool {
		proposals := must(s.api.ListProposals(ctx, domain.ProposalFilter{RunID: run.ID}).All())(t)
		for _, proposal := range proposals {
			if proposal.Status == domain.ProposalPending {
				require.NoError(t, decide(proposal))
			}
		}
		if run.Driver == domain.DriverExternal && !slices.ContainsFunc(proposals, func(p domain.Proposal) bool { return p.Status.Open() }) {
			_, err := s.api.FinishRun(ctx, run.ID, domain.FinishRequest{})
			require.NoError(t, unlessTooLate(err))
		}
		now := must(s.api.GetRun(ctx, run.ID))(t)
		if now.Delay != nil && now.Delay.Reason == domain.WaitHeld {
			_, err := s.api.RetryRun(ctx, run.ID)
			require.NoError(t, unlessTooLate(err))
		}
		return now.Status.Ended()
	}
	open := slices.Clone(runs)
	for giveUp := time.Now().Add(patience); len(open) > 0; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(giveUp), "run %s is stuck", open[0].ID)
		open = slices.DeleteFunc(open, ended)
	}
	return repeats
}
