package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

func withDocuments(documents ...domain.DocumentUpload) domain.WorkItemRequest {
	return domain.WorkItemRequest{Title: "Invoices", Instructions: "Reply.", Documents: documents}
}

func TestDocumentsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	files, err := policy.CheckWorkItem(withDocuments(domain.DocumentUpload{Name: "empty", Text: new("")}, domain.DocumentUpload{Name: "scan.pdf", ContentBase64: new("AP8=")}))
	require.NoError(t, err)
	require.Len(t, files, 2)
	assert.Empty(t, files[0].Content)
	content := []byte{0, 0xff}
	assert.Equal(t, policy.File{Content: content,
		Document: domain.Document{Name: "scan.pdf", MediaType: "application/pdf", Size: 2, SHA256: domain.DigestOf(content)}}, files[1])
}

func TestBadWorkItemNamesItsField(t *testing.T) {
	t.Parallel()
	note := domain.DocumentUpload{Name: "note", Text: new("a")}
	for want, request := range map[string]domain.WorkItemRequest{
		"title: must not contain a line break": {Title: "a\nb", Instructions: "Reply."},
		"instructions: must not be empty":      {Title: "Invoices", Instructions: " \n"},
		"documents: has 101":                   withDocuments(slices.Repeat([]domain.DocumentUpload{note}, 101)...),
		"documents[1].name":                    withDocuments(note, note),
		"documents[0].name":                    withDocuments(domain.DocumentUpload{Name: "../note", Text: note.Text}),
		"documents[0]: needs either":           withDocuments(domain.DocumentUpload{Name: "note"}),
		"documents[0].text":                    withDocuments(domain.DocumentUpload{Name: "note", Text: new("\x00")}),
		"documents[0].content_base64":          withDocuments(domain.DocumentUpload{Name: "note", ContentBase64: new("!")}),
		"documents[0].media_type":              withDocuments(domain.DocumentUpload{Name: "note", Text: note.Text, MediaType: "pdf"}),
		"the limit is 20971520":                withDocuments(domain.DocumentUpload{Name: "note", Text: new(strings.Repeat("a", domain.MaxDocumentBytes+1))}),
	} {
		_, err := policy.CheckWorkItem(request)
		assert.ErrorContains(t, err, want)
	}
}
