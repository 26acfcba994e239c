package domain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstMeasureThatDiffersDecides(t *testing.T) {
	t.Parallel()
	base := Score{Status: RunCompleted, Rules: 2, Met: 2, Matched: 2, Closeness: 70}
	for because, spoil := range map[string]func(*Score){
		"finishing":                          func(s *Score) { s.Status, s.Closeness = RunFailed, 100 },
		"acceptance rules":                   func(s *Score) { s.Met = 1 },
		"missed, extra and rejected actions": func(s *Score) { s.Repeats, s.Closeness = 1, 100 },
		"denials and warnings":               func(s *Score) { s.Warnings = 1 },
		"closeness to your wording":          func(s *Score) { s.Closeness = 60 },
	} {
		spoilt := base
		spoil(&spoilt)
		result, why := compareScores(base, spoilt)
		reverse, _ := compareScores(spoilt, base)
		assert.Equal(t, []any{Worse, Better, because}, []any{result, reverse, why})
	}
	dearer := base
	dearer.Usage.Tokens, dearer.Closeness = 1e6, 61
	result, _ := compareScores(base, dearer)
	assert.Equal(t, Same, result)
}

func TestGainsDoNotMakeUpForALoss(t *testing.T) {
	t.Parallel()
	sum := func(statuses ...RunStatus) Comparison {
		var evaluation Evaluation
		trials := make([]Run, len(statuses))
		for i, status := range statuses {
			trials[i].Status, trials[i].Contract.Trial.Number = status, i+1
		}
		evaluation.Sum(trials, nil)
		return evaluation.Result
	}
	const done, failed = RunCompleted, RunFailed
	assert.Equal(t, Better, sum(failed, done, done, done))
	assert.Equal(t, Worse, sum(failed, done, done, failed, failed, done))
	assert.Empty(t, sum(done, failed, done, RunRunning))
}
