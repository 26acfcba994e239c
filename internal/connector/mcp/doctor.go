package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Check has a started server list its tools, and reports each one that the config names and that cannot be used.
func (s *Server) Check(ctx context.Context) (faults error) {
	now := s.reach(ctx)
	if ctx.Err() != nil {
		now.err = s.refusal("did not answer in time")
	}
	if words := s.lastWords.String(); now.err != nil && words != "" {
		return fmt.Errorf("%w: %s", now.err, s.showable(words))
	}
	if now.err != nil {
		return now.err
	}
	for _, own := range slices.Sorted(maps.Keys(s.settings.Tools)) {
		faults = errors.Join(faults, s.usable(now, s.settings.ToolName(own)))
	}
	return faults
}
