package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func TestDocumentIsCheckedAgainstItsHash(t *testing.T) {
	each(t, func(t *testing.T, f *storetest.Fixture) {
		item := f.Start(f.Caller, storetest.External,
			domain.DocumentUpload{Name: "empty", Text: new("")}, domain.DocumentUpload{Name: "binary", ContentBase64: new("AP8=")}).Item
		assert.Empty(t, storetest.Must(f.Store.Content(t.Context(), item.Owner, item.Documents[0]))(t))
		assert.Equal(t, []byte{0, 0xff}, storetest.Must(f.Store.Content(t.Context(), item.Owner, item.Documents[1]))(t))

		require.NoError(t, f.Place.Exec(t.Context(), "UPDATE files SET content = 'altered'"))
		assert.Equal(t, domain.CodeWorldChanged, refusal(f.Store.Content(t.Context(), item.Owner, item.Documents[1])))
	})
}
