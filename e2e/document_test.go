package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
	"github.com/countersign/countersign/internal/testing/extracttest"
)

func TestPDFIsReadAsADocumentAndAsAnAttachment(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	terms := base64.StdEncoding.EncodeToString(extracttest.PDF(extracttest.Line("Pay within 30 days")))
	item := s.workItem(domain.DocumentUpload{Name: "terms.pdf", ContentBase64: &terms})
	s.receive("ada", extracttest.Mail(email.Attachment{
		Name: "Invoice.PDF", MediaType: "application/octet-stream", Content: extracttest.PDF(extracttest.Line("Total 120")),
	}))
	run := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})

	document := s.submit(run, use(domain.ToolDocumentRead, map[string]string{"name": "terms.pdf"}))
	assert.JSONEq(t, `{"name": "terms.pdf", "text": "[Page 1]\nPay within 30 days"}`, string(document.Result), document.Error)
	attachment := s.submit(run, use(domain.ToolMailRead, map[string]string{"id": "ada", "attachment": "Invoice.PDF"}))
	assert.JSONEq(t, `{"id": "ada", "attachment": "Invoice.PDF", "text": "[Page 1]\nTotal 120"}`, string(attachment.Result), attachment.Error)
}
