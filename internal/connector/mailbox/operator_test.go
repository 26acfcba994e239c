package mailbox_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/mailbox"
	"github.com/countersign/countersign/internal/format/email"
)

func TestSearchKnowsTheOwnerAndTheirDayAndRefusesWhatItLacks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	box, err := mailbox.Open(dir)
	require.NoError(t, err)
	put := func(name, headers string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".eml"), []byte(headers+"\nSubject: Re: tea\n\nAt 10:30, see https://example.org/a"), 0o600))
	}
	zone := time.FixedZone("PST", -8*3600)
	find := func(text string) (ids []string) {
		results, err := box.Search(t.Context(), email.Query{Text: text, Zone: zone})
		require.NoError(t, err, text)
		return email.Thread(results.Messages).IDs()
	}
	put("inbox/evening", "From: ada@example.org\nTo: sam@example.com\nDate: 4 Mar 2026 01:32:00 +0000")
	put("inbox/list", "From: bo@example.org\nTo: all@example.com\nCc: sam@example.com.example\nDate: 2 Mar 2026 12:00:00 +0000")
	assert.Equal(t, []string{"evening", "list"}, find("to:me"))
	put("sent/mine", "From: Sam <sam@example.com>\nTo: ada@example.org\nDate: 5 Mar 2026 12:00:00 +0000")
	assert.Equal(t, []string{"evening"}, find("to:me"))
	assert.Equal(t, []string{"sent/mine"}, find("from:me"))
	assert.Equal(t, []string{"evening"}, find("after:2026/3/3 before:2026/3/4"))
	assert.Len(t, find(`Re: +tea 10:30 https://example.org/a from:*@example.org`), 2)
	for _, text := range []string{"body:tea", "sender:ada", "date:2026/3/3", "tea AROUND 5 see", "tea NOT coffee", "from:a*@example.org"} {
		_, err := box.Search(t.Context(), email.Query{Text: text})
		assert.Equal(t, domain.CodeInvalid, domain.CodeOf(err), text)
	}
}
