package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

// findCandidate takes a proposal's id, NAME@VERSION, or a file.
func (c *console) findCandidate(ctx context.Context, given string) (domain.ProfileChoice, error) {
	switch _, missing := os.Stat(given); {
	case missing == nil:
		content, err := readProfile(given)
		return domain.ProfileChoice{Profile: &content}, err
	case proposalKind.names(given):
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
