package browser

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/webfetch"
)

// sendTimeout is how long an approved submission may take.
const sendTimeout = time.Minute

// submitter is the effect of browser_act, which is to send a request that the gate has held.
type submitter struct{ *Browsers }

func (submitter) Describe(context.Context, connector.Request) (domain.Action, domain.Digest, error) {
	return domain.Action{}, "", domain.Errorf(domain.CodeWrongState, "only a page can make a request")
}

func (b submitter) Prepare(ctx context.Context, owner domain.Owner, terms domain.Terms) (connector.Delivery, error) {
	var held heldRequest
	hash, err := b.load(ctx, terms.RunID, string(terms.Held.SHA256), &held)
	if domain.CodeOf(err) == domain.CodeNotFound || err == nil && hash != terms.Held.SHA256 {
		err = domain.Errorf(domain.CodeWorldChanged, "the request is no longer stored as it was approved")
	}
	run, runErr := b.Store.Run(ctx, terms.RunID)
	stored, loginsErr := b.loginsOf(ctx, owner)
	if err := domain.FirstError(err, runErr, loginsErr); err != nil {
		return connector.Delivery{}, err
	}
	body, signsIn, err := held.signedIn(stored)
	return connector.Delivery{Timeout: sendTimeout + callTimeout, Do: func(ctx context.Context) (domain.Receipt, error) {
		given, err := b.send(ctx, held.request, body)
		if err != nil {
			return domain.Receipt{}, err
		}
		if stored.hideIn(given, shortestHidden); signsIn {
			stored.hideIn(given, 1)
		}
		refusal := held.refusalIn(*given, signsIn)
		result, err := b.visit(ctx, connector.Request{Run: *run}, func(ctx context.Context, v *visit) (connector.Result, error) { return v.receive(ctx, held, *given) })
		if err != nil { // The request has been answered, whatever has become of the browser.
			result.JSON, _ = encode(unshown(held, *given))
		}
		return domain.Receipt{Result: result.JSON, Files: result.Files}, refusal
	}}, err
}

// unshown is the result of a request whose page could not be shown.
func unshown(held heldRequest, given answer) result {
	return result{URL: held.URL, Submitted: given.Status, Notes: []string{"It was sent, but the page could not be shown. Look at it again."}}
}

// send makes the one request, on a connection of its own, where a transport never repeats one.
func (b submitter) send(ctx context.Context, made request, body []byte) (*answer, error) {
	ctx, stop := context.WithTimeout(ctx, sendTimeout)
	defer stop()
	var connected atomic.Bool
	transport := b.Guard.Transport()
	transport.DisableKeepAlives, made.Body = true, body
	given, err := exchange(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}), transport, made)
	site, _ := parseSite(made.URL) // The gate has read it.
	_, guarded := errors.AsType[*domain.Error](err)
	_, isNetwork := errors.AsType[net.Error](err)
	switch {
	case given != nil:
		return given, nil
	case connected.Load():
		return nil, domain.Errorf(domain.CodeOutcomeUnknown, "%s gave no answer, though it may have received the request", site.Host)
	case isNetwork && !guarded:
		return nil, domain.Unavailablef(site.Host, "%s cannot be reached, so nothing has been sent", site.Host)
	default:
		return nil, webfetch.Unreachable(site, err)
	}
}

var (
	signInPath  = regexp.MustCompile(`(?i)(^|[/._-])(log[_-]?[io]n|sign[_-]?in|sso|authorize|sessions?/new)($|[/._-])|/auth/?$`)
	signInHost  = regexp.MustCompile(`(?i)^(login|signin|sso|auth)\.`)
	signInQuery = regexp.MustCompile(`(?i)(^|&)(client_id=|SAMLRequest=|\w+=(login|signin)(&|$))`)
	signOutPath = regexp.MustCompile(`(?i)log[_-]?(out|off)|sign[_-]?out`)
)

// location returns where an answer leads, or nil.
func (a answer) location() *url.URL {
	from, err := url.Parse(a.URL)
	if err != nil || a.Status/100 != 3 || a.Header.Get("Location") == "" {
		return nil
	}
	to, _ := from.Parse(a.Header.Get("Location")) // What cannot be read leads nowhere.
	return to
}

// refusalIn says why an answer is no proof that the site did as it was asked, or returns nil.
func (h heldRequest) refusalIn(given answer, signsIn bool) error {
	const pageExpired, loginTimeout = 419, 440 // Laravel's and IIS's own.
	sent, _ := url.Parse(h.URL)                // It has been sent.
	refused := func(advice string) error {
		return domain.Errorf(domain.CodeRefused, "%s did not accept it, and answered %s. %s", sent.Host, statusWords(given.Status), advice)
	}
	unknown := func(what string) error {
		cause := domain.Errorf(domain.CodeOutcomeUnknown, "%s %s, so it may or may not have acted on the request", sent.Host, what)
		cause.Answered = true
		return cause
	}
	const stale = "The sign-in or the form has probably expired: sign in, and fill the form in again."
	to, status := given.location(), given.Status
	repeats := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	turnedAway := to != nil && !signsIn && isSignIn(to) && !isSignIn(sent) && !signOutPath.MatchString(sent.Path)
	switch {
	case status >= http.StatusInternalServerError:
		return unknown("answered " + statusWords(status))
	case !signsIn && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, pageExpired, loginTimeout}, status):
		return refused(stale)
	case status >= http.StatusBadRequest:
		return refused("The page may say why.")
	case to == nil:
		return nil
	case repeats && respelling.Replace(to.Host+to.Path+"?") == respelling.Replace(sent.Host+sent.Path+"?") && to.String() != h.URL:
		return refused("It wants the request at another spelling of its address, which was not approved.")
	case turnedAway && leadsBackTo(to, sent.Path):
		return refused("The sign-in has expired: sign in, and fill the form in again.")
	case turnedAway:
		return unknown("answered with its sign-in page")
	case repeats: // Some frameworks answer so after they have acted.
		return unknown("asked for the request again at another address, which was not approved")
	default:
		return nil
	}
}

// respelling removes what sites redirect in order to add or take away.
var respelling = strings.NewReplacer("www.", "", "/?", "?")

func isSignIn(address *url.URL) bool {
	return signInPath.MatchString(address.Path) || signInHost.MatchString(address.Host) || signInQuery.MatchString(address.RawQuery)
}

// leadsBackTo reports whether a sign-in page will return to a path afterwards, which is how a site says that it turned a request away.
func leadsBackTo(signIn *url.URL, path string) bool {
	for _, texts := range signIn.Query() {
		if next, err := url.Parse(texts[0]); err == nil && next.Path == path {
			return true
		}
	}
	return false
}

// receive gives the site's answer to the browser, as if its own request had just come back. The driver sees only what the page
// makes of it, since the answer itself may hold a token.
func (v *visit) receive(ctx context.Context, held heldRequest, given answer) (connector.Result, error) {
	v.close()
	v.Cookies = append(v.Cookies, cookiesOf(given)...)
	given.Header = given.Header.Clone()
	given.Header.Del("Set-Cookie") // It would undo later cookies each time that the page is built again.
	fresh := 0
	switch to := given.location(); {
	case !held.Navigates:
		v.Trail, fresh = held.From, 1
		v.Trail.Steps[len(v.Trail.Steps)-1].Answer = &given
	case to != nil && originOf(to.String()) != "":
		v.begin(to.String())
	case to != nil || given.isFile() || len(given.Body) == 0:
		v.begin(cmp.Or(v.Address, held.From.URL))
	default:
		v.begin(held.URL, given)
	}
	if err := v.save(ctx); err != nil {
		return connector.Result{}, err
	}
	whole, err := v.resume(ctx, fresh)
	if err != nil {
		return connector.Result{}, err
	}
	if !whole && fresh > 0 {
		v.tab.gate.note("It was sent, but the page could not be given the answer. Reload it to see what has changed.")
	}
	if held.Navigates && given.isFile() {
		_, parameters, _ := mime.ParseMediaType(given.Header.Get("Content-Disposition")) // Without a name, it gets its address's.
		address, _, _ := strings.Cut(held.URL, "?")
		v.tab.gate.change(func() {
			v.tab.gate.downloaded = append(v.tab.gate.downloaded, download{cmp.Or(parameters["filename"], path.Base(address)), given.Body})
		})
	}
	return v.report(ctx, actArguments{}, given.Status)
}

// cookiesOf returns the cookies that an answer sets. Chromium holds each to the answer's address when it is given them.
func cookiesOf(given answer) (cookies []*network.CookieParam) {
	from, _ := url.Parse(given.URL) // It has been sent.
	sameSite := map[http.SameSite]network.CookieSameSite{http.SameSiteLaxMode: network.CookieSameSiteLax, http.SameSiteStrictMode: network.CookieSameSiteStrict,
		http.SameSiteNoneMode: network.CookieSameSiteNone}
	for _, set := range (&http.Response{Header: given.Header}).Cookies() {
		cookie := &network.CookieParam{Name: set.Name, Value: set.Value, URL: given.URL, Path: cmp.Or(set.Path, path.Dir(cmp.Or(from.Path, "/"))),
			Secure: set.Secure, HTTPOnly: set.HttpOnly, SameSite: sameSite[set.SameSite]}
		if set.Quoted {
			cookie.Value = `"` + set.Value + `"`
		}
		if name := strings.ToLower(strings.TrimPrefix(set.Domain, ".")); name != "" && net.ParseIP(name) == nil {
			if !strings.HasSuffix("."+from.Hostname(), "."+name) {
				continue
			}
			cookie.Domain = "." + name
		}
		if set.MaxAge != 0 {
			set.Expires = time.Now().Add(time.Duration(set.MaxAge) * time.Second)
		}
		if !set.Expires.IsZero() {
			cookie.Expires = cdp.TimeSinceEpoch(max(set.Expires.Unix(), 1))
		}
		cookies = append(cookies, cookie)
	}
	return cookies
}
