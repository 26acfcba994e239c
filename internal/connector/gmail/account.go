package gmail

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	api "google.golang.org/api/gmail/v1"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

const (
	cachedSummaries = 2000
	cachedMessages  = 200
	maxCachedText   = 100_000
	// maxSentSearched is the most sent mails that Gmail is searched through for one whose outcome is unknown. It is ten days of the most that
	// Gmail lets an account send.
	maxSentSearched = 20_000
)

// Account is one connected Gmail mailbox, safe for concurrent use.
// Keep one for each connection: it holds the access token and the count of its quota.
type Account struct {
	config Config
	tokens *tokenCache
	reads  http.RoundTripper
	quota  *quota
	// A message never changes under its id, so what has been fetched need not cost quota again.
	summaries *lru.Cache[string, email.Summary]
	messages  *lru.Cache[string, email.Message]
	sent      *lru.Cache[string, sentMail]
	// fetchingSent lets looks that run side by side pay for a message once.
	fetchingSent singleflight.Group
	// refusedSend is the token of the latest send, if that met a 401.
	refusedSend atomic.Pointer[accessToken]
}

var _ email.Account = (*Account)(nil)

// NewAccount returns the mailbox that a refresh token opens. It makes no request.
func NewAccount(cfg Config, refreshToken string) *Account {
	// New fails only for a size below one.
	summaries, _ := lru.New[string, email.Summary](cachedSummaries)
	messages, _ := lru.New[string, email.Message](cachedMessages)
	sent, _ := lru.New[string, sentMail](maxSentSearched)
	return &Account{
		sent:      sent,
		summaries: summaries,
		messages:  messages,
		config:    cfg,
		tokens:    newTokenCache(cfg, refreshToken),
		reads:     newTransport(),
		quota:     new(quota),
	}
}

// Identify implements email.Account. The checkpoint is the profile's history id.
func (a *Account) Identify(ctx context.Context) (email.Identity, error) {
	ctx, cancel := context.WithTimeout(email.ForAction(ctx), readTimeout)
	defer cancel()
	profile, err := fetch(ctx, a, func(users *api.UsersService) (*api.Profile, error) { return getProfile(ctx, users) })
	if err != nil {
		return email.Identity{}, err
	}
	return email.Identity{Address: profile.EmailAddress, Checkpoint: strconv.FormatUint(profile.HistoryId, 10)}, nil
}

func getProfile(ctx context.Context, users *api.UsersService) (*api.Profile, error) {
	profile, err := users.GetProfile(me).Context(ctx).Do()
	if err == nil && (profile == nil || profile.EmailAddress == "") {
		return nil, errEmptyReply
	}
	return profile, err
}

// fetch makes a call that changes nothing, within the quota, and once more with a new token after a 401.
func fetch[Reply any](ctx context.Context, a *Account, call func(*api.UsersService) (*Reply, error)) (*Reply, error) {
	for retried := false; ; retried = true {
		token, err := a.tokens.get(ctx)
		if err != nil {
			return nil, err
		}
		users, err := a.config.users(ctx, metered{a.quota, a.reads}, token.Token)
		if err != nil {
			return nil, err
		}
		reply, err := call(users)
		if err == nil && reply != nil {
			return reply, nil
		}
		if heldBack, ok := errors.AsType[*domain.Error](err); ok {
			return nil, heldBack
		}
		if isUnauthorized(err) {
			token.rejected.Store(true)
			if !retried {
				continue
			}
		}
		return nil, readError(err, token.Token)
	}
}
