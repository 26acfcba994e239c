package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

func diffProfile(ctx context.Context, c *console, args []string) error {
	candidate, err := c.findCandidate(ctx, args[0])
	if err != nil {
		return err
	}
	review, err := c.api.DiffProfile(ctx, candidate)
	if err != nil {
		return err
	}
	return report(c, review, func() { c.showReview(review, args[0]) })
}

// showAdmission adds to a proposal of a profile what the owner needs to decide on it.
func (c *console) showAdmission(ctx context.Context, proposal domain.Proposal) error {
	if proposal.Tool != domain.ToolProfilePropose || !proposal.Status.Unclaimed() {
		return nil
	}
	review, err := withRetry(ctx, c, func() (domain.ProfileDiff, error) {
		return c.api.DiffProfile(ctx, domain.ProfileChoice{ProposalID: proposal.ID})
	})
	if client.CodeOf(err) == domain.CodeForbidden { // An agent token decides nothing.
		return nil
	}
	if err == nil {
		c.blank()
		c.showReview(review, string(proposal.ID))
	}
	return err
}

// showReview shows how a candidate differs from the current version. What it loosens comes after the texts, where a long
// one cannot push it out of sight. candidate is the argument to suggest for eval, or "" if there is none.
func (c *console) showReview(review domain.ProfileDiff, candidate string) {
	switch name := review.Candidate.Name; {
	case review.Replaces == 0:
		c.say("The profile %s is new. Beside a run with none:", name)
	case len(review.Differences) == 0:
		c.say("It changes nothing of %s@%d.", name, review.Replaces)
	default:
		c.say("What changes from %s@%d:", name, review.Replaces)
	}
	for _, difference := range review.Differences {
		if difference.Long() {
			c.say("  %s", difference.Field)
			c.block(lineDiff(difference.From, difference.To))
		} else {
			c.say("  %s: %s → %s", difference.Field, difference.From, difference.To)
		}
	}
	for _, difference := range review.Differences {
		if difference.Loosens != "" {
			c.field("LOOSENS", difference.Field+": "+difference.Loosens)
		}
	}
	if review.Current != review.Replaces {
		c.say("The current version is now %d, so this cannot be admitted.", review.Current)
	}
	switch {
	case review.Evaluation != nil:
		c.showEvaluation(*review.Evaluation)
	case candidate == "":
		c.say("It has not been evaluated.")
	default:
		c.say("It has not been evaluated. To try it on your test cases:")
		c.suggest("eval %s", shellWord(candidate))
	}
}

var lineMarks = map[diffmatchpatch.Operation]string{diffmatchpatch.DiffInsert: "+ ", diffmatchpatch.DiffDelete: "- ", diffmatchpatch.DiffEqual: "  "}

func lineDiff(before, after string) string {
	whole := func(text string) string {
		if text == "" {
			return ""
		}
		return strings.TrimSuffix(text, "\n") + "\n"
	}
	differ := diffmatchpatch.New()
	was, now, lines := differ.DiffLinesToRunes(whole(before), whole(after))
	var text strings.Builder
	for _, edit := range differ.DiffCharsToLines(differ.DiffMainRunes(was, now, false), lines) {
		for line := range strings.Lines(edit.Text) {
			text.WriteString(lineMarks[edit.Type] + line)
		}
	}
	return text.String()
}

// findCandidate takes a proposal's id, NAME@VERSION, or a file.
func (c *console) findCandidate(ctx context.Context, given string) (domain.ProfileChoice, error) {
	switch _, missing := os.Stat(given); {
	case missing == nil:
		content, err := readProfile(given)
		return domain.ProfileChoice{Profile: &content}, err
	case proposalKind.matches(given):
		proposal, err := c.findProposal(ctx, given)
		return domain.ProfileChoice{ProposalID: proposal.ID}, err
	case strings.Contains(given, "@"):
		profile, err := c.findProfile(ctx, given)
		return domain.ProfileChoice{Stored: &domain.ProfileVersion{Name: profile.Name, Version: profile.Version}}, err
	default:
		return domain.ProfileChoice{}, fmt.Errorf("%q is no file, and neither a proposal's id nor a version such as triage@2", given)
	}
}

// readProfile also takes what profile show --json prints. A file that gives no name is named for itself.
func readProfile(path string) (domain.ProfileRequest, error) {
	text, err := readText(path, domain.MaxTextBytes)
	if err != nil {
		return domain.ProfileRequest{}, err
	}
	var profile domain.Profile
	profile.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if err := config.DecodeAsJSON(text, &profile); err != nil {
		return domain.ProfileRequest{}, fmt.Errorf("%s is not a profile: %w", path, err)
	}
	return profile.ProfileRequest, nil
}
