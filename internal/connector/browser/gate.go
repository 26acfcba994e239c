package browser

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector/webfetch"
	"github.com/countersign/countersign/internal/format/webaddress"
)

const (
	// requestTimeout is how long one of the browser's GET requests may take.
	requestTimeout = 30 * time.Second
	// maxBodyBytes is the size of a response, a download or an upload in the browser.
	maxBodyBytes = 25 << 20
	// maxRequests is the most requests that pages make from one call to the next.
	maxRequests = 1000
	// maxAtOnce is how many of those are under way at a time.
	maxAtOnce = 12
	maxNotes  = 10
	// maxRecorded is how much of what a page fetched is kept. The rest is fetched anew when the page is built again.
	maxRecorded = 4 << 20
)

// gate decides on every request of one Chromium, and keeps what the driver should hear of them.
type gate struct {
	transport *http.Transport
	fetching  chan struct{}

	mutex     sync.Mutex
	mainFrame cdp.FrameID
	rules     rules
	// expected is given, once, in answer to its own request, which is then not sent.
	expected *answer
	// recorded are the answers that the page has had. Each in replayed is given, once, in place of a fetch.
	recorded, replayed []answer
	// listening is set while a click may still make a request. typed is what has been filled in on the page.
	listening bool
	typed     []string
	// touched is set once the page has been clicked. Wherever it posted before that, it does so by itself.
	touched    bool
	background map[string]bool

	// underWay counts fetches and downloads, and loading those that are of the page itself.
	underWay, loading int
	lastActive        time.Time
	downloads         map[string]string
	news
}

// rules are what a run may do, as of its latest call. They do not change once the gate has them.
type rules struct {
	allows func(*url.URL) bool
	logins logins
}

// news is what has happened since the driver was last told.
type news struct {
	requests int
	// held is the request that the latest click made.
	held *request
	// failure is why the page itself could not be fetched, and status is its status if it was.
	failure        error
	status         int
	blocked, notes []string
	downloaded     []download
}

func newGate(guard webfetch.Guard) *gate {
	return &gate{transport: guard.Transport(), fetching: make(chan struct{}, maxAtOnce), background: map[string]bool{}, downloads: map[string]string{},
		rules: rules{allows: func(*url.URL) bool { return false }}}
}

func (g *gate) change(change func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	change()
}

func (g *gate) note(text string) { g.change(func() { addOnce(&g.notes, text) }) }

func addOnce(list *[]string, text string) {
	if len(*list) < maxNotes && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// request is what a page asked for.
type request struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
	// Navigates is set if its answer takes the place of the page.
	Navigates bool `json:"navigates"`
	// incomplete is set if Chromium would not give all of its body, as for one that is streamed.
	incomplete bool
}

func requestOf(paused fetch.EventRequestPaused, mainFrame cdp.FrameID) request {
	made := request{Method: paused.Request.Method, URL: paused.Request.URL, Header: http.Header{},
		Navigates:  paused.ResourceType == network.ResourceTypeDocument && paused.FrameID == mainFrame,
		incomplete: paused.Request.HasPostData && len(paused.Request.PostDataEntries) == 0}
	for name, value := range paused.Request.Headers {
		made.Header.Set(name, fmt.Sprint(value))
	}
	made.Header.Del("Accept-Encoding") // The transport then asks for what it can undo.
	for _, entry := range paused.Request.PostDataEntries {
		made.Body, made.incomplete = append(made.Body, entry.Bytes...), made.incomplete || entry.Bytes == nil
	}
	return made
}

// changes reports whether a site may take the request as an order. Some let a header stand in for the method.
func (r request) changes() bool {
	return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method) || len(r.Body) > 0 ||
		r.Header.Get("X-Http-Method-Override")+r.Header.Get("X-Http-Method")+r.Header.Get("X-Method-Override") != ""
}

// endpoint is where a request goes, without its query.
func endpoint(method, address string) string {
	path, _, _ := strings.Cut(address, "?")
	return method + " " + path
}

// parseSite reads no more of an address than its site, since a browser allows more in the rest than webaddress does.
func parseSite(address string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	return webaddress.Parse("", scheme+"://"+rest)
}

// verdict is what becomes of a request. The zero value refuses it.
type verdict struct {
	fetch bool
	// wait leaves it unanswered, so that the page shows no error in its picture.
	wait   bool
	answer *answer
}

func (g *gate) decide(made request, kind network.ResourceType) verdict {
	site, err := parseSite(made.URL)
	g.requests++
	again := slices.IndexFunc(g.replayed, func(given answer) bool { return given.URL == made.URL && made.Method == http.MethodGet })
	switch where := endpoint(made.Method, made.URL); {
	case g.expected != nil && endpoint(g.expected.Method, g.expected.URL) == where:
		given := g.expected
		g.expected, g.lastActive = nil, time.Now()
		return verdict{answer: given}
	case again >= 0:
		given := g.replayed[again]
		g.replayed, g.lastActive = slices.Delete(g.replayed, again, again+1), time.Now()
		return verdict{answer: &given}
	case err != nil || kind == network.ResourceTypePing || kind == network.ResourceTypeEventSource || made.Header.Get("Service-Worker") != "":
	case !g.rules.allows(site):
		if made.Navigates && !made.changes() {
			addOnce(&g.notes, fmt.Sprintf("The page tried to go to %s, which this run may not visit. browser_open would ask the owner.", domain.Excerpt(made.URL, 1000)))
		}
		addOnce(&g.blocked, webaddress.Origin(site))
	case g.requests > maxRequests:
		addOnce(&g.notes, fmt.Sprintf("The page made more than %d requests, and the rest were refused.", maxRequests))
	case !made.changes():
		if g.underWay++; made.Navigates {
			g.loading, g.listening = g.loading+1, false
		}
		return verdict{fetch: true}
	case g.listening && carriesData(kind) && (!g.background[where] || g.weight(made) > 0):
		if g.held == nil || g.weight(made) > g.weight(*g.held) {
			g.held, g.lastActive = &made, time.Now()
		}
		return verdict{wait: kind != network.ResourceTypeDocument}
	default:
		g.background[where] = g.background[where] || !g.touched
		addOnce(&g.notes, fmt.Sprintf("The page tried to send %s by itself, which was refused.", domain.Excerpt(where, 200)))
	}
	return verdict{}
}

// carriesData tells a page and what its scripts ask for from its pictures, styles and the like.
func carriesData(kind network.ResourceType) bool {
	return kind == network.ResourceTypeDocument || kind == network.ResourceTypeXHR || kind == network.ResourceTypeFetch
}

// record keeps an answer, just before Chromium gets it. One that is a new page begins the record anew.
func (g *gate) record(made request, given answer) {
	if made.Navigates {
		if g.status = given.Status; given.location() != nil || given.isFile() || given.Status == http.StatusNoContent {
			return
		}
		g.recorded, g.touched, g.background = nil, false, map[string]bool{}
	}
	size := len(given.Body)
	for _, earlier := range g.recorded {
		size += len(earlier.Body) + len(earlier.URL)
	}
	if made.Method == http.MethodGet && size <= maxRecorded && len(g.recorded) < maxRequests {
		given.Header = given.Header.Clone()
		given.Header.Del("Set-Cookie") // The session has it.
		g.recorded = append(g.recorded, given)
	}
}

// weight says how likely a request is to be the one that a click meant, and not a report of that click.
func (g *gate) weight(made request) int {
	carries := func(text string) bool {
		return text != "" && bytes.Contains(made.Body, []byte(encodingOf(made.Header)(text)))
	}
	switch {
	case made.Navigates:
		return 2
	case slices.ContainsFunc(g.typed, carries):
		return 1
	default:
		return 0
	}
}

// intercept answers one request of the browser. Chromium itself never sends any.
func (t *tab) intercept(ctx context.Context, paused fetch.EventRequestPaused) {
	g := t.gate
	var made request
	var decided verdict
	var stored logins
	g.change(func() {
		made, stored = requestOf(paused, g.mainFrame), g.rules.logins
		decided = g.decide(made, paused.ResourceType)
	})
	go func() {
		var failure error
		if decided.fetch {
			decided.answer, failure = g.fetch(ctx, made, stored)
		}
		// These calls fail only if the page no longer wants the answer.
		if given := decided.answer; given != nil {
			if carriesData(paused.ResourceType) {
				g.change(func() { g.record(made, *given) })
			}
			_, _ = cdp.Call(ctx, t.browser, fetch.FulfillRequest, fulfilment(paused, *given))
		} else if !decided.wait {
			_, _ = cdp.Call(ctx, t.browser, fetch.FailRequest, fetch.FailRequestParams{RequestID: paused.RequestID, ErrorReason: network.ErrorReasonAborted})
		}
		if decided.fetch {
			g.change(func() {
				if g.underWay, g.lastActive = g.underWay-1, time.Now(); made.Navigates {
					g.loading, g.failure = g.loading-1, failure
				}
			})
		}
	}()
}

func (g *gate) fetch(ctx context.Context, made request, stored logins) (*answer, error) {
	g.fetching <- struct{}{}
	defer func() { <-g.fetching }()
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	given, err := exchange(ctx, g.transport, made)
	if err != nil {
		site, _ := parseSite(made.URL) // The gate has read it.
		return nil, webfetch.Unreachable(site, err)
	}
	stored.hideIn(given, shortestHidden)
	return given, nil
}

// exchange makes one request, and follows no redirect. If only the body fails, it also returns the answer without it.
func exchange(ctx context.Context, transport *http.Transport, made request) (*answer, error) {
	sent, err := http.NewRequestWithContext(ctx, made.Method, made.URL, bytes.NewReader(made.Body))
	if err != nil {
		return nil, err
	}
	sent.Header, sent.GetBody = made.Header.Clone(), nil
	response, err := transport.RoundTrip(sent)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	given := &answer{Method: made.Method, URL: made.URL, Status: response.StatusCode, Header: response.Header}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if len(body) > maxBodyBytes {
		err = domain.Errorf(domain.CodeTooLarge, "its answer is over the limit of %d MiB", maxBodyBytes>>20)
	}
	if err == nil {
		given.Body = body
	}
	return given, err
}

// isFile reports whether an answer is to be saved and not shown. Chromium's own viewer would give the driver none of a PDF's text.
func (a answer) isFile() bool {
	return strings.HasPrefix(strings.ToLower(a.Header.Get("Content-Disposition")), "attachment") || strings.HasPrefix(a.Header.Get("Content-Type"), "application/pdf")
}

func fulfilment(paused fetch.EventRequestPaused, given answer) fetch.FulfillRequestParams {
	header := given.Header.Clone()
	header.Del("Content-Length")
	if paused.ResourceType == network.ResourceTypeDocument && given.isFile() {
		_, parameters, _ := strings.Cut(header.Get("Content-Disposition"), ";")
		header.Set("Content-Disposition", "attachment;"+parameters)
	}
	params := fetch.FulfillRequestParams{RequestID: paused.RequestID, ResponseCode: int64(given.Status), ResponsePhrase: cmp.Or(http.StatusText(given.Status), "Unknown"), Body: given.Body}
	for name, values := range header {
		for _, value := range values {
			params.ResponseHeaders = append(params.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: strings.ToValidUTF8(value, "?")})
		}
	}
	return params
}

// settle waits until the page has been quiet for a moment. One that never is gets a few seconds, beyond the time that it takes to load.
func (t *tab) settle(ctx context.Context, quiet time.Duration) {
	const patience, interval = 8 * time.Second, 20 * time.Millisecond
	began := time.Now()
	for giveUp := began.Add(patience); ctx.Err() == nil && time.Now().Before(giveUp); time.Sleep(interval) {
		calm := func() (is bool) {
			t.gate.change(func() {
				if t.gate.loading > 0 {
					giveUp = time.Now().Add(patience)
				}
				is = t.gate.held != nil && t.gate.held.Navigates || t.gate.underWay == 0 && time.Since(t.gate.lastActive) >= quiet && time.Since(began) >= quiet
			})
			return is
		}
		// The page answers only once it has done what it was busy with, and that may have made another request.
		if calm() {
			if loaded, _ := evaluate[bool](ctx, t, loadedAndIdle); loaded && calm() {
				return
			}
		}
	}
}

const loadedAndIdle = `new Promise(done => setTimeout(() => done(document.readyState === "complete"), 30))`
