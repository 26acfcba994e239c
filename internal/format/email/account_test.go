package email_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

func nested(depth int) []byte {
	var opening, closing string
	for i := range depth {
		opening += fmt.Sprintf("Content-Type: multipart/mixed; boundary=b%[1]d.\n\n--b%[1]d.\n", i)
		closing = fmt.Sprintf("\n--b%d.--\n", i) + closing
	}
	return []byte("Subject: Deep\n" + opening + "Content-Type: text/plain\n\n" + strings.Repeat("Hello.\n", 30_000) + closing)
}

func TestNestingIsBounded(t *testing.T) {
	t.Parallel()
	message, err := email.Parse(nested(40))
	require.NoError(t, err)
	assert.Contains(t, message.Text, "Hello.")
	for _, depth := range []int{41, 900} {
		_, err = email.Parse(nested(depth))
		assert.Equal(t, domain.CodeTooLarge, domain.CodeOf(err), depth)
	}
}

func BenchmarkRefusingADeepMail(b *testing.B) {
	raw := nested(900)
	for b.Loop() {
		_, _ = email.Parse(raw)
	}
}

func TestAHugeFileNameIsCut(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("x", 200_000)
	message, err := email.Parse([]byte("Subject: File\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: application/" + huge +
		"\nContent-Disposition: attachment; filename=" + huge + ".pdf\n\nHello.\n--b--\n"))
	require.NoError(t, err)
	file := message.Attachments[0]
	assert.Less(t, len(file.Name+file.MediaType), 520)
	assert.True(t, strings.HasSuffix(file.Name, ".pdf"))
}

func TestHugeHeadersAreCutAndSaySo(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("word ", 400_000)
	message, err := email.Parse([]byte("From: " + huge[:20_000] + "<ada@example.org>\nSubject: " + huge + "\nTo: " + strings.Repeat("bo@example.org, ", 100_000) + "\n\nHello."))
	require.NoError(t, err)
	assert.Less(t, len(message.Subject+message.From), 3600)
	assert.Less(t, len(message.To), 2100)
	assert.Contains(t, message.From, "<ada@example.org>")
	assert.Contains(t, message.Warning, "Subject header was cut")
}
