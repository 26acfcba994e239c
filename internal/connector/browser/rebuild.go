package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/countersign/countersign/domain"
)

const (
	readStorage  = `JSON.stringify([Object.entries(localStorage), Object.entries(sessionStorage)])`
	emptyStorage = "[[],[]]"
	writeStorage = `JSON.parse(%s).forEach((entries, i) => {
		const area = [localStorage, sessionStorage][i];
		area.clear();
		for (const [key, value] of entries) area.setItem(key, value);
	}) ?? true`
	// maxStorage is how much of an origin's localStorage and sessionStorage is kept. IndexedDB is not kept.
	maxStorage = 1 << 20
	// maxSteps is the most steps of the agent that are repeated when a page is built again.
	maxSteps = 100
)

// follow brings the session up to what Chromium shows.
func (v *visit) follow(ctx context.Context) error {
	frame, err := v.tab.frame(ctx)
	if err != nil {
		return err
	}
	if v.arriveAt(addressOf(frame)); v.Address != "" {
		if entries, err := evaluate[string](ctx, v.tab, readStorage); err == nil && len(entries) <= maxStorage {
			v.Storage[originOf(v.Address)] = entries
		}
		maps.DeleteFunc(v.Storage, func(_, entries string) bool { return entries == emptyStorage })
	}
	if err := v.keepCookies(ctx); err != nil {
		return err
	}
	g := v.tab.gate
	if len(v.Trail.Steps) > maxSteps {
		g.change(func() { g.recorded = nil })
	}
	if frame.LoaderID != v.shown || v.Address == "" || len(v.Trail.Steps) > maxSteps {
		v.begin(v.Address)
	}
	g.change(func() { v.Trail.Answers = slices.Clone(g.recorded) })
	return nil
}

func (v *visit) keepCookies(ctx context.Context) error {
	jar, err := cdp.Call(ctx, v.tab.browser, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: v.tab.profile})
	v.Cookies = nil
	for _, cookie := range jar.Cookies {
		v.Cookies = append(v.Cookies, &network.CookieParam{Name: cookie.Name, Value: cookie.Value, Domain: cookie.Domain, Path: cookie.Path, Secure: cookie.Secure,
			HTTPOnly: cookie.HTTPOnly, SameSite: cookie.SameSite, Expires: cdp.TimeSinceEpoch(max(cookie.Expires, 0)), PartitionKey: cookie.PartitionKey})
	}
	return err
}

// resume makes sure that Chromium shows the run's page, and reports whether that is as the run left it. A new Chromium goes through
// the trail as things stood then. Only the last few steps, as many as are fresh, meet the site as it is now.
func (v *visit) resume(ctx context.Context, fresh int) (whole bool, err error) {
	isNew, err := v.start(ctx, v.Trail.Start)
	if err != nil || !isNew {
		return true, err
	}
	g, steps := v.tab.gate, v.Trail.Steps
	g.change(func() { g.replayed = slices.Clone(v.Trail.Answers) })
	if err := v.tab.navigate(ctx, v.Trail.URL); err != nil {
		return false, err
	}
	frame, err := v.tab.frame(ctx)
	if err := domain.FirstError(err, g.failed()); err != nil {
		return false, err
	}
	v.Trail.Steps = nil
	if whole = addressOf(frame) == v.Trail.URL; whole {
		v.shown = frame.LoaderID
		whole = v.repeat(ctx, steps[:len(steps)-fresh])
	}
	if len(steps) > 0 || len(v.Trail.Answers) > 0 {
		g.change(func() { g.replayed, g.downloaded = nil, nil }) // The files were kept the first time.
		err = v.catchUp(ctx, addressOf(frame))
	}
	return whole && v.repeat(ctx, steps[len(steps)-fresh:]), err
}

// repeat does steps again, and adds them to the trail. It stops at the first whose control has gone.
func (v *visit) repeat(ctx context.Context, steps []step) (all bool) {
	for _, done := range steps {
		_, controls, err := v.tab.read(ctx, func(string) string { return "" })
		if node, found := controls[done.Control]; err != nil || !found || v.perform(ctx, node, done, false) != nil {
			return false
		}
		v.Trail.Steps = append(v.Trail.Steps, done)
	}
	return true
}

// catchUp gives Chromium the session's latest cookies, and the latest storage of the page that is open.
func (v *visit) catchUp(ctx context.Context, address string) error {
	if entries, has := v.Storage[originOf(address)]; has {
		if err := v.tab.setStorage(ctx, entries); err != nil {
			return err
		}
	}
	return v.tab.setCookies(ctx, v.Cookies)
}

// restore fills a new Chromium, and leaves it on a blank page.
func (t *tab) restore(ctx context.Context, data siteData) error {
	if err := t.setCookies(ctx, data.Cookies); err != nil || len(data.Storage) == 0 {
		return err
	}
	for origin, entries := range data.Storage {
		// Only a page of an origin can write its storage, so each is shown an empty one.
		empty := answer{URL: origin + "/", Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(`<link rel="icon" href="data:,">`)}
		t.gate.change(func() { t.gate.replayed = []answer{empty} })
		if err := domain.FirstError(t.navigate(ctx, empty.URL), t.setStorage(ctx, entries)); err != nil {
			return err
		}
	}
	t.gate.change(func() { t.gate.recorded = nil })
	return t.navigate(ctx, blankPage)
}

func (t *tab) setStorage(ctx context.Context, entries string) error {
	quoted, _ := json.Marshal(entries) // Text always encodes.
	_, err := evaluate[bool](ctx, t, fmt.Sprintf(writeStorage, quoted))
	return err
}

func (t *tab) setCookies(ctx context.Context, cookies []*network.CookieParam) error {
	_, err := cdp.Call(ctx, t.browser, storage.ClearCookies, storage.ClearCookiesParams{BrowserContextID: t.profile})
	for _, cookie := range cookies {
		// Chromium refuses what it would have refused from the site, and one such must not cost the others.
		_, _ = cdp.Call(ctx, t.browser, storage.SetCookies, storage.SetCookiesParams{Cookies: []*network.CookieParam{cookie}, BrowserContextID: t.profile})
	}
	return err
}
