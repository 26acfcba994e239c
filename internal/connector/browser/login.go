package browser

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/cdp"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
	"github.com/countersign/countersign/internal/keys"
)

// A stored login never enters Chromium. The page is given a random stand-in, and Relay puts the real text in its place as it
// sends the approved request to the login's own origin. So no script, picture or "show password" button has anything to show.

// logins are an owner's, by origin.
type logins map[string]*domain.LoginRequest

func (b *Browsers) loginsOf(ctx context.Context, owner domain.Owner) (logins, error) {
	stored, err := b.Store.Logins(ctx, owner)
	opened := logins{}
	for _, each := range stored {
		var secret domain.LoginRequest
		if plain, err := b.Keys.Open(each.Sealed, keys.LoginOf(owner, each.Origin)); err == nil && json.Unmarshal(plain, &secret) == nil {
			opened[each.Origin] = &secret
		}
	}
	return opened, err
}

func originOf(address string) string {
	site, err := parseSite(address)
	if err != nil {
		return ""
	}
	return webaddress.Origin(site)
}

// of returns the login for an address, or nil.
func (l logins) of(address string) *domain.LoginRequest { return l[originOf(address)] }

// loginPart names the user name or the password of the login for an origin.
type loginPart struct {
	Origin   string `json:"origin"`
	Password bool   `json:"password"`
}

func (p loginPart) words() string {
	if p.Password {
		return "[your stored password]"
	}
	return "[your stored user name]"
}

// standInFor returns what to type into a field. Only one that hides what is typed gets the password.
func (v *visit) standInFor(ctx context.Context, node cdp.BackendNodeID) (*loginPart, string, error) {
	frame, err := v.tab.frame(ctx)
	if err != nil {
		return nil, "", err
	}
	stored := v.logins.of(frame.URL)
	if stored == nil {
		return nil, "", domain.Invalidf("arguments.action", "the owner has stored no login for %s; they can add one in Settings, under Site logins", originOf(frame.URL))
	}
	kind, err := v.tab.callOn(ctx, node, `function () { return this.localName === "input" && this.type; }`, nil, "is not a field for a user name or a password")
	const length = 14 // Few fields take less.
	part, standIn := &loginPart{originOf(frame.URL), kind == `"password"`}, "x7"+strings.ToLower(rand.Text())[:length]
	if !part.Password && strings.Contains(stored.Username, "@") {
		standIn += "@example.org"
	}
	return part, standIn, err
}

// withoutStandIns says in words where a text has one.
func (t trail) withoutStandIns(text string) string {
	for _, done := range t.Steps {
		if done.Login != nil {
			text = strings.NewReplacer(done.Value, done.Login.words(), url.QueryEscape(done.Value), done.Login.words()).Replace(text)
		}
	}
	return text
}

// encodingOf returns how a request's body spells a value.
func encodingOf(header http.Header) func(string) string {
	switch kind := strings.ToLower(header.Get("Content-Type")); {
	case strings.Contains(kind, "urlencoded"):
		return url.QueryEscape
	case strings.HasPrefix(kind, "multipart/"):
		return func(text string) string { return text }
	default:
		return jsonEscape
	}
}

func jsonEscape(text string) string {
	quoted, _ := domain.Canonical(text) // Text always encodes.
	return string(quoted[1 : len(quoted)-1])
}

// signedIn returns the request's body with the real login in it, and whether it has any. It refuses to send a stand-in to any other origin.
func (h heldRequest) signedIn(stored logins) (body []byte, has bool, err error) {
	body, encode := h.Body, encodingOf(h.Header)
	for _, done := range h.From.Steps {
		if done.Login == nil || !bytes.Contains(body, []byte(encode(done.Value))) {
			continue
		}
		secret := stored[done.Login.Origin]
		if secret == nil || originOf(h.URL) != done.Login.Origin {
			return nil, false, domain.Errorf(domain.CodeWorldChanged, "no login is stored for %s, to which the form goes; a login is sent only to its own site", originOf(h.URL))
		}
		text := secret.Username
		if done.Login.Password {
			text = secret.Password
		}
		body, has = bytes.ReplaceAll(body, []byte(encode(done.Value)), []byte(encode(text))), true
	}
	return body, has, nil
}

// shortestHidden is the fewest characters of a password that is struck out of every page of its site. A shorter one may be a word that the
// page needs.
const shortestHidden = 12

// hideIn strikes a site's password out of its own answer, before Chromium or the driver sees that.
func (l logins) hideIn(given *answer, shortest int) {
	stored := l.of(given.URL)
	if stored == nil || len(stored.Password) < shortest {
		return
	}
	const mask = "********"
	spelt := spellingsOf(stored.Password)
	given.Body = spelt.ReplaceAllLiteral(given.Body, []byte(mask))
	if path, query, has := strings.Cut(given.Header.Get("Location"), "?"); has {
		given.Header.Set("Location", path+"?"+spelt.ReplaceAllLiteralString(query, mask))
	}
}

// spellingsOf matches a text however HTML, JSON or an address escapes its signs.
func spellingsOf(text string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			pattern.WriteRune(r)
		} else {
			pattern.WriteString(`(?:&#?\w{1,8};|(?:\\u[[:xdigit:]]{4}){1,2}|\\x[[:xdigit:]]{2}|(?:%[[:xdigit:]]{2}){1,4}|\+|\\?` + regexp.QuoteMeta(string(r)) + ")")
		}
	}
	return regexp.MustCompile(pattern.String())
}
