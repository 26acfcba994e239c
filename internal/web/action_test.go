package web

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func TestOnlyAnAttachedPictureIsShownAsOne(t *testing.T) {
	t.Parallel()
	view := approval{Proposal: &domain.Proposal{}, run: &domain.Run{WorkItemID: "wi_1"}}
	view.Revision, view.Attachments = 2, []domain.Document{
		{Name: "chart.png", MediaType: "image/png"}, {Name: "logo.svg", MediaType: "image/svg+xml"}, {Name: "notes.md", MediaType: "text/markdown"}}
	page := rendered(t, bodyAndFiles(view, display.Content{}))
	assert.Equal(t, []string{`<img class="attached" src="/work-items/wi_1/revisions/2/document?name=chart.png"`}, regexp.MustCompile(`<img[^>]* src="[^"]*"`).FindAllString(page, -1))
}
