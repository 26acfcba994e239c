package browser

import (
	"context"
	"fmt"
	"os"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
)

// maxDownloads is the most downloads in one call.
const maxDownloads = 10

// download is a file that a site has given.
type download struct {
	name    string
	content []byte
}

func (g *gate) downloadBegins(begun cdpbrowser.EventDownloadWillBegin) {
	g.change(func() {
		if _, known := g.downloads[begun.GUID]; !known {
			g.downloads[begun.GUID] = begun.SuggestedFilename
			g.underWay++
		}
	})
}

// downloadGoesOn takes a finished file off the disk, and stops one that is past a limit. A script can make a file of any size.
func (t *tab) downloadGoesOn(ctx context.Context, progress cdpbrowser.EventDownloadProgress) {
	g, tooMuch := t.gate, progress.ReceivedBytes > maxBodyBytes
	g.change(func() { tooMuch = tooMuch || len(g.downloaded) >= maxDownloads })
	if tooMuch {
		g.note(fmt.Sprintf("A download was stopped, since a call keeps at most %d files of %d MiB each.", maxDownloads, maxBodyBytes>>20))
		_, _ = cdp.Call(ctx, t.browser, cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: progress.GUID, BrowserContextID: t.profile}) // It may be over.
	}
	if progress.State == "inProgress" {
		return
	}
	var content []byte
	folder, err := os.OpenRoot(t.folder)
	if err == nil {
		if !tooMuch {
			content, err = folder.ReadFile(progress.GUID)
		}
		_, _ = folder.Remove(progress.GUID), folder.Close() // The whole folder goes with the browser.
	}
	g.change(func() {
		name, known := g.downloads[progress.GUID]
		if !known {
			return
		}
		delete(g.downloads, progress.GUID)
		if g.underWay, g.lastActive = g.underWay-1, time.Now(); err == nil && !tooMuch {
			g.downloaded = append(g.downloaded, download{name, content})
		}
	})
}
