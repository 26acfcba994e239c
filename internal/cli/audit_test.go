package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

func TestBrokenDownloadLeavesNothing(t *testing.T) {
	t.Parallel()
	// A proxy may pass on a broken reply as one that ends short, or as one that ends well.
	for _, length := range []string{"1000", "4"} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", length)
			_, _ = io.WriteString(w, "PK\x03\x04")
		}))
		t.Cleanup(proxy.Close)
		c, dir := &console{screen: newScreen(io.Discard), api: client.New(proxy.URL, "token")}, t.TempDir()
		require.ErrorContains(t, c.saveArchive(t.Context(), domain.AuditFilter{}, filepath.Join(dir, "audit.zip"), time.UTC), "nothing was saved")
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}
