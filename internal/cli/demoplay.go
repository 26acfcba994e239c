package cli

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/demo"
)

// play follows the demo's run to its end, and drives it too if no model does.
func (s *showing) play(ctx context.Context, run domain.Run) error {
	both, ctx := errgroup.WithContext(ctx)
	if id := run.ID; run.Driver == domain.DriverExternal {
		both.Go(func() error { return demo.Drive(ctx, s.api, id) })
	}
	both.Go(func() (err error) {
		run, err = s.watch(ctx, run.ID, attendant{decide: s.decide, answer: s.reply})
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if run.Status == domain.RunPaused { // Its server is about to stop, so no command could resume it.
		return fmt.Errorf("the run is %s, so the demo ends here", standing(run))
	}
	return s.conclude(run)
}

// decide leaves nothing pending, since the demo has no later.
func (s *showing) decide(ctx context.Context, proposal domain.Proposal) (domain.Proposal, error) {
	if s.yes {
		s.blank()
		s.showProposal(proposal)
		s.blank()
		s.say("Approving it, because of --yes.")
		s.blank()
		return s.approveShown(ctx, proposal, nil)
	}
	proposal, err := s.review(ctx, proposal)
	if err != nil || proposal.Status != domain.ProposalPending {
		return proposal, err
	}
	s.say("Without a yes, the demo rejects it. --yes approves without asking.")
	s.blank()
	return s.reject(ctx, proposal, "no decision was given; do not propose it again")
}

func (s *showing) reply(ctx context.Context, question domain.Question) (err error) {
	if !s.yes {
		question, err = s.interview(ctx, question)
	}
	if err == nil && question.Status == domain.QuestionPending {
		_, err = s.answer(ctx, question, "Nobody answered. Go on with what the mail and the notes say.")
	}
	return err
}
