package store

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	firstTenant = "default"
	firstUser   = "owner"
)

// FirstOwner returns the installation's owner, making the tenant and the person on first use.
func (s *Store) FirstOwner(ctx context.Context) (owner domain.Owner, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		if _, err := tx.exec(ctx, "INSERT INTO tenants (id, name, created_at) VALUES ($1, $2, "+tx.dialect.now+") ON CONFLICT DO NOTHING",
			domain.NewID[domain.TenantID]("ten", Random), firstTenant); err != nil {
			return err
		}
		if err := tx.db.QueryRowContext(ctx, "SELECT id FROM tenants WHERE name = $1", firstTenant).Scan(&owner.TenantID); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, "INSERT INTO users (id, tenant_id, name, created_at) VALUES ($1, $2, $3, "+tx.dialect.now+") ON CONFLICT DO NOTHING",
			domain.NewID[domain.UserID]("usr", Random), owner.TenantID, firstUser); err != nil {
			return err
		}
		return tx.db.QueryRowContext(ctx, "SELECT id FROM users WHERE tenant_id = $1 AND name = $2", owner.TenantID, firstUser).Scan(&owner.UserID)
	})
	return owner, err
}

var tokens = table[domain.Token]{name: "tokens", noun: "token", columns: func(t *domain.Token) []column {
	return append([]column{
		fixed("id", &t.ID), fixed("name", &t.Name), fixed("role", &t.Role), fixed("kind", &t.Kind), fixed("root_id", &t.RootID),
		fixed("expires_at", asTime(&t.ExpiresAt)), fixed("tools", asJSON(&t.Tools)),
		fixed("budget", asJSON(&t.Budget)), fixed("created_at", asTime(&t.CreatedAt)), fixed("revoked_at", asTime(&t.RevokedAt)),
	}, owned(&t.Owner)...)
}}

var callers = table[domain.Caller]{name: "tokens", noun: "token", columns: func(c *domain.Caller) []column {
	return append(tokens.columns(&c.Token), fixed("(SELECT name FROM users WHERE users.id = owner_id)", &c.UserName))
}}

var lives = map[domain.TokenKind]time.Duration{domain.TokenSignIn: domain.SignInLife, domain.TokenLink: domain.LinkLife}

// AddToken stores a new token under the hash of its secret, and returns the secret.
// The secret is random, so a fast hash is as safe as a slow one.
func (tx *Tx) AddToken(ctx context.Context, token domain.Token) (issued domain.IssuedToken, err error) {
	token.ID = domain.NewID[domain.TokenID]("tok", Random)
	if token.CreatedAt, err = tx.Now(ctx); err != nil {
		return issued, err
	}
	token.Kind = cmp.Or(token.Kind, domain.TokenAPI)
	if life, limited := lives[token.Kind]; limited {
		token.ExpiresAt = token.CreatedAt.Add(life)
	}
	secret := "cs_" + string(token.Role) + "_" + Random() + Random()
	hash := domain.DigestOf([]byte(secret))
	return domain.IssuedToken{Token: token, Secret: secret}, tokens.insert(ctx, tx.Queries, &token, fixed("secret_hash", &hash))
}

// Caller returns whoever holds this secret, unless the token is revoked or has expired.
func (q Queries) Caller(ctx context.Context, secret string) (*domain.Caller, error) {
	return callers.get(ctx, q, `WHERE secret_hash = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > `+q.dialect.now+`)
		AND NOT EXISTS (SELECT 1 FROM tokens root WHERE root.id = tokens.root_id AND root.revoked_at IS NOT NULL)`, domain.DigestOf([]byte(secret)))
}

// Token returns one of an owner's tokens.
func (q Queries) Token(ctx context.Context, owner domain.Owner, id domain.TokenID) (*domain.Token, error) {
	return tokens.get(ctx, q, "WHERE owner_id = $1 AND id = $2", owner.UserID, id)
}

// Tokens lists an owner's API tokens and sign-ins, oldest first.
func (q Queries) Tokens(ctx context.Context, owner domain.Owner, request domain.PageRequest) (domain.Page[domain.Token], error) {
	f := ownedBy(owner)
	f.conditions = append(f.conditions, "kind <> 'link'")
	return pageByTime(ctx, q, tokens, f, oldestFirst, request,
		func(t domain.Token) (time.Time, domain.TokenID) { return t.CreatedAt, t.ID })
}

// RevokeToken ends one of an owner's tokens, and the sign-ins that descend from it.
func (tx *Tx) RevokeToken(ctx context.Context, owner domain.Owner, id domain.TokenID) error {
	_, err := tx.exec(ctx, "UPDATE tokens SET revoked_at = "+tx.dialect.now+" WHERE owner_id = $1 AND (id = $2 OR root_id = $2) AND revoked_at IS NULL", owner.UserID, id)
	return err
}

// SpendLink uses up a sign-in link. Of several who try at once, it reports true to one.
func (tx *Tx) SpendLink(ctx context.Context, id domain.TokenID) (bool, error) {
	return tx.exec(ctx, "DELETE FROM tokens WHERE id = $1 AND kind = 'link'", id)
}
