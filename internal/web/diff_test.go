package web

import (
	"testing"

	"github.com/sergi/go-diff/diffmatchpatch"
	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestChangesNameEachArgumentThatDiffers(t *testing.T) {
	t.Parallel()
	changed := func(tool domain.ToolName, before, after string) (names []string) {
		for _, each := range actionChanges(domain.Action{Tool: tool, Arguments: []byte(before)}, domain.Action{Tool: tool, Arguments: []byte(after)}) {
			names = append(names, each.name)
		}
		return names
	}
	assert.ElementsMatch(t, []string{"gone", "new", "type"}, changed("files_write", `{"gone":"","same":"a","type":"1"}`, `{"new":[],"same":"a","type":1}`))
	assert.Equal(t, []string{"Bcc", "Subject"},
		changed(domain.ToolMailSend, `{"subject":"a","cc":null,"body":"x\r\ny"}`, `{"subject":"b","bcc":["eve@example.org"],"body":"x\ny"}`))
}

func TestDiffIsByWholeWordsAndLosesNothing(t *testing.T) {
	t.Parallel()
	const before, after = "Pay 1200 € on Friday, Zoë.\n山田", "Pay 1500 € on Friday, Zoë.\n山田 🎉"
	edits := wordDiff(before, after)
	assert.Equal(t, before, diffmatchpatch.New().DiffText1(edits))
	assert.Equal(t, after, diffmatchpatch.New().DiffText2(edits))
	assert.Contains(t, rendered(t, diffText(edits)), "<del>1200</del><ins>1500</ins>")
}
